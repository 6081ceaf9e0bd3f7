#' Conditional tests
#'
#' What `z` means in [dep_test()], [chs_cond_test()], [chs_joint_test()] and [dep_screen()]. The
#' null hypothesis is that `x` and `y` are independent given `z`. Each result names the `scheme`
#' that ran, and says whether it is `exact`.
#'
#' @section A categorical z is exact:
#' Factors and text split the samples into strata. So does a numeric column with at most 8 distinct
#' values, as long as the strata still average five samples. Both variables are ranked, centred and
#' permuted within the strata. The test is exact for every method and every screen, at any sample
#' size and however far into the tail. A constant `z` is the same as none.
#'
#' @section A continuous z is approximate:
#' With a continuous `z` no test with any power can be exact (Shah and Peters 2020). Only
#' `method = "chs"` is offered, and `"auto"` chooses it. Within the strata of any categorical
#' columns, it does this:
#'
#' 1. Subtracts from the normal scores of `x` and of `y` a ridge regression on `z`, with curves,
#'    jumps and interactions, and divides `y` by its fitted spread. A factor, or a column with over
#'    10% of its samples in one tie, is left as it is.
#' 2. Groups the samples into blocks of about ten (five, if `y` was left as it is) in which `y` has
#'    nearly the same fitted mean and spread.
#' 3. Takes CHS between `y` and the pair (`x`, `z`), with the block means and every function of `z`
#'    that the fit of `y` used projected out, and permutes within the blocks.
#'
#' In simulations with 50 to 1,000 samples and up to ten columns of `z`, it rejected at most 8% of
#' true nulls at the 5% level, and under 5% on average. Bear in mind:
#'
#' * It relies on the regressions. If `x` and `y` both follow a pattern in `z` that is too fine for
#'   the sample, such as a fast oscillation, the test takes that for dependence.
#' * Many small strata that each have their own slope are hard to fit. Over 100 bring a warning.
#' * P-values stop at 1e-6, with `p.type` `"floor"`, because that is as far as they have been
#'   checked. `p_min` overrides this, for ranking hits rather than for error rates.
#' * `x` and `y` play different parts, so swapping them changes the p-value somewhat. A screen fits
#'   each `y` feature once; within one matrix, the later feature of a pair is `y`.
#' * Only the ranks of `x` and `y` matter, but the values of `z` do too.
#' * It needs at least ten samples, and more than three for each continuous column.
#' * `adjust = "maxT"` is refused. A screen's `spearman` is the partial rank correlation.
#'
#' @section How the statistic differs from chs_cond():
#' [chs_cond()] is the coefficient of Reddi and Poczos (2013). It removes `z` by one kernel
#' regression, which leaves enough behind that a permutation test of it either has little power or
#' rejects true nulls. The test's statistic has the same form, but uses the detrended variables,
#' `eps = 0.01`, kernels three median distances wide with at most 64 functions, and the projection of
#' step 3. So the two numbers are not comparable. `sigma` is in units of the normal scores.
#'
#' `detrend = FALSE` tests `chs_cond(x, y, z)` itself, with its `eps = 1e-6`, in matched blocks. That
#' does not hold its level, and gives a warning.
#'
#' With a categorical `z`, the statistic is [chs()] of the ranks within strata, and `detrend` has no effect.
#'
#' @seealso [pcalg_test()] and [bnlearn_test()], for causal discovery.
#' @name conditioning
#' @examples
#' set.seed(1)
#' dep_test(Sepal.Width ~ Petal.Length | Species, data = iris)
#'
#' # Related, but only through z
#' z <- rnorm(200)
#' x <- sin(2 * z) + rnorm(200, sd = 0.3)
#' y <- z^3 + rnorm(200)
#' dep_test(x, y)$p.value
#' dep_test(x, y, z)
NULL

#' Say where a continuous `z` puts the level at risk, and give `detrend = FALSE` the paper's `eps`
#' @param options A list: the user's `...`.
#' @param scheme A list from [scheme_of()].
#' @noRd
conditional_options <- function(options, scheme) {
  if (scheme$name == "matched" && scheme$strata > 100) {
    warn(
      "`z` has ", counted(scheme$strata), " strata. The test assumes that its continuous columns act much alike in ",
      "all of them, and rejects too often if each stratum has its own slope."
    )
  }
  if (scheme$name != "matched" || !isFALSE(options[["detrend"]])) {
    return(options)
  }
  warn(
    "With `detrend = FALSE` the test may reject true nulls far too often, above all with a larger `eps`. ",
    "Use it only to compare with `chs_cond()`."
  )
  if (!"eps" %in% names(options)) c(options, eps = 1e-6) else options
}
