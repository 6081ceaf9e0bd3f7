#' Conditional tests
#'
#' What `z` means in [dep_test()], [dep_screen()], [dep_matrix()] and the named tests. The null
#' hypothesis is that `x` and `y` are independent given `z`. A result's `scheme` says which of
#' the ways below was used, and `exact` whether it relies on no fitted model.
#'
#' @section Categories are exact:
#' Factors and text split the samples into groups, called strata. So does a numeric column with at most 8 distinct
#' values, as long as the strata still average five samples. So do subject numbers, which are recognised by
#' repeating more evenly than chance would have it. Both variables are ranked, centred and permuted
#' within the strata. That relies on no fitted model, for any method and sample size, though the p-value may
#' still be an estimate (see [dep_test()]). A constant `z` is the same as none.
#'
#' In strata of under 12 samples on average, such as pairs, the multiscale test subtracts each
#' stratum's mean and ranks across strata, as the signed-rank test does. It is still exact.
#'
#' @section Other covariates are adjusted for:
#' With a continuous `z` no test with any power can be exact (Shah and Peters 2020). Then the scheme is
#' `"adjusted"`. So it is for several factors whose interactions would take over 5% of the degrees of freedom,
#' which can happen with under 20 samples a stratum. For their exact test, pass their `interaction()`.
#'
#' 1. Each variable is regressed on `z`. The fit has all that `lm()` would have. It gains curves,
#'    thresholds, interactions, a changing spread, and an effect for each subject number or batch
#'    date, only where the variable shows them.
#' 2. The residuals are ranked. A factor, or a column with over 10% of its samples in one tie,
#'    keeps its own ranks.
#' 3. The multiscale test or RDC looks for a relation between those ranks, beyond what the fits explain.
#'    If the spread or shape of both variables still follows `z`, as with two counts and a library
#'    size, only samples that are alike in that are compared.
#'
#' It finds nearly all that a linear model finds, and curves and changes in spread too. In
#' simulations with up to 60 covariates it held its level from 200 samples on, and mostly with 50.
#' Its smallest p-values err on the safe side. Bear in mind:
#'
#' * It relies on the regressions. If `x` and `y` share a curve or an interaction that is too weak
#'   for a small sample to show in either, the test takes it for dependence, as a linear model does.
#' * The values of `x` and `y` matter, not only their ranks, so a logarithm changes the result a little.
#' * A variable that is a function of a covariate, such as a rounded copy, counts as constant. So does
#'   one that follows a sharp curve in a covariate with almost no noise.
#' * The terms of `z` must leave at least three degrees of freedom.
#' * A screen fits each variable on all the samples that it has, and a single test on those that
#'   both have. With missing values the two can differ a little.
#' * A screen's `spearman` is the partial rank correlation.
#'
#' @section The papers' conditional test:
#' Given a continuous `z`, `method = "chs"` and [chs_cond_test()] use the scheme `"matched"`. It fits
#' the normal scores of `x` and `y` in the same way, groups the samples into blocks of about ten in
#' which `y` has nearly the same fitted mean and spread, and permutes within those. The statistic is
#' CHS between `y` and the pair (`x`, `z`). It is slower than the default, and weaker in small studies.
#'
#' * Swapping `x` and `y` changes the p-value somewhat. Within one matrix, the later feature of a pair is `y`.
#' * Its p-values have not been checked below 1e-6.
#' * It needs at least ten samples, and more than three for each continuous column.
#' * Over 100 strata bring a warning, and `adjust = "maxT"` and [dep_matrix()] are refused.
#'
#' @section How the statistic differs from chs_cond():
#' [chs_cond()] is the coefficient of Reddi and Poczos (2013). It removes `z` by one kernel
#' regression, which leaves enough behind that a permutation test of it either has little power or
#' rejects true nulls. The test's statistic has the same form, but uses the detrended variables,
#' `eps = 0.01`, kernels three median distances wide with at most 64 functions, and projects out the
#' fitted terms. So the two numbers are not comparable. `sigma` is in units of the normal scores.
#'
#' `detrend = FALSE` tests `chs_cond(x, y, z)` itself, with its `eps = 1e-6`, in matched blocks. That
#' gives too many false hits, and so comes with a warning.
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
  if (!"eps" %in% names(options)) c(options, eps = process$defaults$eps) else options
}
