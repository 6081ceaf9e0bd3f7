#' A matrix of dependence coefficients
#'
#' [rdc()], [chs()] or a multiscale coefficient for each pair of features, shaped like the result of [cor()]. Each
#' pair uses the samples in which both are observed.
#'
#' RDC makes one random draw for all features. With a `y` and no [depth], each entry equals [rdc()] under the
#' same seed; within `x`, both sides use the same draw, so the matrix is symmetric.
#'
#' For networks and clustering, use `"multiscale"`. It draws nothing at random, is symmetric, and runs from 0 to 1.
#' It is the score of [dep_test()] on the scale of a correlation, less what chance gives. So about three unrelated
#' pairs in four get 0, whatever the samples and the ties, and a strong linear relation gets about its correlation.
#'
#' @param x,y Features, in any form that [dep_screen()] takes. `y` may be `NULL`.
#' @param method A string: `"rdc"`, `"chs"` or `"multiscale"`.
#' @param ... Options, by exact name: the measure's own, with the coefficient's defaults, and
#'   `z`, `features`, `assay`, `depth` and `threads` as in [dep_screen()]. Given a continuous `z`,
#'   CHS has no matrix (see [conditioning]).
#' @return A numeric matrix with a row for each feature of `x`, and a column for each of `y` (or
#'   `x`). A pair that defines no value gives `NA`, with a warning. An adjustment for [depth] is
#'   described in the attribute `depth`.
#' @examples
#' set.seed(1)
#' round(dep_matrix(iris), 2)
#' round(dep_matrix(iris, method = "multiscale"), 2)
#' @export
dep_matrix <- function(x, y = NULL, method = c("rdc", "chs", "multiscale"), ...) {
  options <- list(...)
  method <- check_choice(method, "method", c("rdc", "chs", "multiscale"))
  measure <- measure_options(method, options, c("z", study_option_names), eps = process$defaults$eps)
  study <- as_study(list(x = x, y = y, z = options[["z"]]), options, short_label(substitute(y)))
  study <- with_depth(study, options)
  arguments <- c(study_arguments(study), list(measure = draw_weights(measure)))
  values <- run_on_features("matrix", arguments, study, options[["threads"]], "Measuring")
  names <- list(study$features$x$names, (study$features$y %||% study$features$x)$names)
  dimnames(values) <- if (any(lengths(names) > 0)) names
  attr(values, "depth") <- about_depth(study)
  if (anyNA(values)) {
    warn("The matrix has ", counted(sum(is.na(values)), "NA"), ": a feature is constant, or too few samples have both.")
  }
  values
}
