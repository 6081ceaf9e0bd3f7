#' Screen pairs of features jointly against a phenotype
#'
#' Takes each feature of `x` with each feature of `w` as one two-column variable, and tests it
#' against `y` by [rdc()]. This finds interactions that neither member shows alone.
#'
#' Judge rows by their p-values: many null pairs have a low `r.squared` beside a high RDC. And a
#' feature that is strong on its own carries any partner, so compare `statistic` with `rdc.x` and
#' `rdc.w`.
#'
#' Up to 4,096 pairs, each gets its own permutations. With more, similar pairs that have few ties share them,
#' and `p.error` includes the error of that. P-values go down to 1e-30, unless `p_min` is given.
#'
#' Above 65,536 pairs, `max_p` or `top` makes the screen much quicker: most pairs that cannot make the cut
#' are passed over, and count as p = 1 in `adj.p.value`. That shortcut is not open to pairs with missing values,
#' many ties or strongly correlated members, to listed `pairs`, or with any `f` but `sin` or a larger `s`.
#'
#' @inheritSection rdc Data
#' @inheritParams dep_screen
#' @param x,w Numeric features, in any form that [dep_screen()] takes.
#' @param y A vector or factor, or the name of a column in the sample sheet of `x`.
#' @param z Categories within which to test (a vector, factor, data frame or names), or `NULL`.
#' @param ... Options, by exact name: `k`, `s` and `f` of [rdc()]; and `B`, `tail`, `p_min`,
#'   `threads`, `features`, `assay`, `depth`, `BPPARAM` and `checkpoint`, as in [dep_screen()].
#' @param adjust A string: one of [p.adjust.methods].
#' @param max_r2,min_rdc Numbers: return only rows with `r.squared` at most, and RDC at least, this.
#' @return A data frame of class `dep_screen`, as from [dep_screen()], with these columns in place of
#'   `x`, `y` and `spearman`:
#'   * `x`, `w`: the features' names.
#'   * `r.squared`: of the linear model of `y` on both, within `z`. For a factor `y` of over two
#'     levels, their largest squared canonical correlation with its indicators.
#'   * `rdc.x`, `rdc.w`: each member's own RDC with `y`.
#' @examples
#' set.seed(1)
#' x <- matrix(rnorm(150 * 20), 150)
#' w <- matrix(rnorm(150 * 20), 150)
#' y <- x[, 3] * w[, 7] + rnorm(150, sd = 0.5)
#' dep_screen_joint(x, w, y, top = 3)
#' @export
dep_screen_joint <- function(x, w, y, z = NULL, ..., pairs = NULL, adjust = "BH", max_p = 1, top = Inf,
                             max_r2 = 1, min_rdc = 0) {
  options <- list(...)
  if (is.null(w) || is.null(y)) {
    abort("`", if (is.null(w)) "w" else "y", "` must not be NULL.")
  }
  check_exchangeable(list(x = x, w = w, y = y, z = z))
  study <- as_study(list(x = x, w = w, y = y, z = z), options, short_label(substitute(y)))
  phenotype <- only_phenotype(study)
  if (length(study$rows$y) < 2) {
    abort("There are too few samples with `y` and `z`: ", length(study$rows$y), ".")
  }
  measure <- measure_options("rdc", options, setdiff(screen_option_names, "detrend"))
  selection <- c(
    selection_options(check_choice(adjust, "adjust", stats::p.adjust.methods), max_p, top),
    list(max_r2 = check_number(max_r2, "max_r2", 0, 1), min_rdc = check_number(min_rdc, "min_rdc", 0, 1))
  )
  pairs <- pair_indices(pairs, study$features$x, study$features$w)
  settings <- list(measure = draw_weights(measure, 2), phenotype = phenotype)
  settings$null <- null_options(options)
  study <- with_depth(study, options)
  as_members <- function(sides) Filter(Negate(is.null), list(x = sides$x, y = sides$w))
  members <- lapply(study[c("features", "rows", "readers", "depths")], as_members)
  found <- run_screen(c(settings, list(selection = selection, pairs = pairs)), c(members, study["z"]), options)

  # Like CHS, a joint screen keeps to strata however thin they are.
  about <- about_screen(found, settings, selection, scheme_of(study$z, "chs"), study)
  rows <- marked_as_tested(found$rows)
  about <- with_plot_data(about, rows, study, list(x = "x", w = "w", y = "y"))
  inform_skipped(about$skipped)
  screen <- new_dep_screen(name_rows(rows, study$features[c("x", "w")]), about)
  warn_if_too_coarse(screen, about)
  screen
}
