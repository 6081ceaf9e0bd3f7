#' Learn correlated representations of two variables
#'
#' The canonical correlation analysis behind [rdc()], kept as a model: pairs of nonlinear functions,
#' one of `x` and one of `y`, that are as correlated as the random features allow. [plot()] shows
#' the functions, and `predict()` applies them to new data.
#'
#' Without a ridge and under the same [set.seed()], `cor[1]` equals [rdc()] (to 1e-7 in a large fit,
#' which sums covariances block by block). Each pair is uncorrelated with the earlier ones. The
#' default features are so nearly collinear that scores then carry about five digits.
#'
#' New values are ranked among the training values, so a sample's scores do not depend on the
#' samples predicted with it. A value outside the training range counts as the nearer end. Time
#' differences are converted to the fit's unit, and any other change of class or unit is an error.
#'
#' @section Many columns:
#' The default `s` suits a few columns. Projections are divided by the number of columns, so with
#' hundreds the features are nearly linear until `s` is about 10 to 60. Choose it on the training
#' data: fit on most of them with each of a few values, and keep the one whose scores correlate best
#' on the rest, as in the last example. `cor` cannot choose, because it rewards overfitting.
#'
#' Large fits hold only a few `k` by `k` matrices. But if `s` is so small that the features are nearly
#' collinear, and there is no ridge, they are held whole and orthogonalised one by one, which is far slower.
#'
#' @section Ridge:
#' More features fit better and overfit more. A ridge curbs that, and allows fewer samples than
#' features. It damps the features' nonlinear parts first, and with the default `s` it leaves little
#' else than a rank correlation, so choose the two together.
#' With a ridge, `cor` is the scores' plain correlation, which need not fall from one pair
#' to the next, and different pairs are only nearly uncorrelated.
#'
#' @inheritSection rdc Data
#' @inheritParams rdc
#' @param x,y Vectors, factors, matrices or data frames, with samples in rows. The fit leaves out
#'   rows with a missing value. `predict()` takes either or both, and matches columns by name where
#'   the training data had distinct names and the new data have names.
#' @param ncomp A whole number: how many pairs of functions to find. If the features span fewer, as
#'   the 3 to 5 that a single column keeps by default, there is a warning.
#' @param f A function, applied to blocks of rows of the matrix of projections. It must treat each
#'   row by itself. `sin` and `cos` are the fastest.
#' @param ridge A number: the share of the features' mean variance to add to each one's. It is 0, or
#'   at least 1e-10.
#' @param threads A whole number, or `NULL` for the default (see [rankdep]).
#' @param object A result of `rdc_fit()`.
#' @param ... Must be empty.
#' @return `rdc_fit()` gives a list of class `rdc_fit`, which [saveRDS()] can store. `cor` holds each
#'   pair's correlation on the training data, and `n` the number of rows used.
#'
#'   `predict()` gives a list of the score matrices `x` and `y`, or of the one asked for, with a row
#'   for each sample and a column for each pair. Training scores have mean 0 and variance 1. A row
#'   with a missing value is `NA`, and so, with a warning, is one whose categories the fit never saw.
#' @seealso [plot.rdc_fit()]
#' @examples
#' set.seed(1)
#' x <- runif(300, -1, 1)
#' y <- x^2 + rnorm(300, sd = 0.1)
#' fit <- rdc_fit(x, y)
#' fit
#' predict(fit, x = c(-0.8, 0, 0.8))
#'
#' # Choosing s by the correlation on held-out rows
#' x <- matrix(rnorm(2000 * 8), 2000)
#' y <- abs(x) + rnorm(2000 * 8, sd = 0.3)
#' held_out <- 1:500
#' sapply(c("1" = 1, "10" = 10, "100" = 100), function(s) {
#'   fit <- rdc_fit(x[-held_out, ], y[-held_out, ], ncomp = 4, k = 100, s = s, ridge = 1e-4)
#'   scores <- predict(fit, x = x[held_out, ], y = y[held_out, ])
#'   sum(diag(cor(scores$x, scores$y)))
#' })
#' @export
rdc_fit <- function(x, y, ncomp = 1, k = 20, s = 1 / 6, f = sin, ridge = 0, threads = NULL) {
  labels <- c(x = short_label(substitute(x)), y = short_label(substitute(y)))
  ncomp <- check_number(ncomp, "ncomp", 1, 10000, whole = TRUE)
  ridge <- check_number(ridge, "ridge", 0, 1e6)
  measure <- rdc_options(k, s, f)
  variables <- as_variables(list(x = x, y = y))
  given <- Map(split_columns, list(x = x, y = y), c("x", "y"))
  incomplete <- incomplete_rows(variables)
  if (!is.null(incomplete)) {
    variables <- lapply(variables, take_rows, !incomplete)
  }
  weighted <- draw_weights(measure, projected_columns(variables$x), projected_columns(variables$y))
  found <- run_engine("fit", c(variables, list(measure = weighted, ncomp = ncomp, ridge = ridge)), threads)
  if (inherits(found, "untestable")) {
    abort_unfittable(found, variables)
  }
  if (length(found$cor) < ncomp) {
    warn(
      "The features span only ", counted(length(found$cor), "component"), ", not `ncomp` = ", ncomp, ". ",
      "A larger `k` or `s` gives more, unless a variable has few distinct values."
    )
  }
  fit <- list(
    cor = found$cor, n = sample_count(variables$x), ridge = ridge, measure = measure, labels = labels,
    transforms = found[c("x", "y")],
    columns = Map(column_templates, variables, given)
  )
  fit$points <- training_points(fit, variables, threads)
  structure(fit, class = "rdc_fit")
}

#' Say why data define no model
#' @inheritParams warn_untestable
#' @noRd
abort_unfittable <- function(untestable, variables) {
  if (untestable$reason == "too few samples") {
    n <- sample_count(variables$x)
    advice <- " The two feature sets would overlap, which forces a correlation of 1. Lower `k`, or set a `ridge`."
    abort("There are too few samples (", n, " complete).", if (n > 1) advice)
  }
  name <- if (untestable$reason == "constant") "x" else "y"
  cause <- if (!is_constant(variables[[name]])) " to this `f`"
  abort("`", name, "` is constant", cause, ", so there is nothing to fit.")
}

#' What new data must match: for each column, its categories' `labels`, its ordered `levels`, or its `unit`
#' @param variable A list from [as_variable()].
#' @param given The same columns from [split_columns()].
#' @noRd
column_templates <- function(variable, given) {
  template <- function(column, given) {
    labels <- if (is.integer(column)) attr(column, "labels")
    list(labels = labels, levels = if (is.ordered(given)) levels(given), unit = unit_of(given))
  }
  Map(template, variable, given)
}

#' For each side, the `scores` of up to 2,000 training samples, and their `values` if it has one column
#' @param fit A fit's list.
#' @param variables A list of the training `x` and `y`, from [as_variable()].
#' @inheritParams rdc_fit
#' @noRd
training_points <- function(fit, variables, threads) {
  rows <- plotted_rows(double(fit$n))
  side_points <- function(side) {
    variable <- take_rows(variables[[side]], rows)
    values <- if (length(variable) == 1) plotted_values(variable[[1]])
    list(scores = side_scores(fit, side, variable, threads), values = values)
  }
  sapply(names(variables), side_points, simplify = FALSE)
}

#' The scores of one side
#' @param side A string: `"x"` or `"y"`.
#' @param variable A variable with the training data's columns and codes.
#' @inheritParams training_points
#' @noRd
side_scores <- function(fit, side, variable, threads) {
  # The transform holds the weights.
  measure <- c(fit$measure, list(x_weights = numeric(), y_weights = numeric()))
  run_engine("predict", list(transform = fit$transforms[[side]], data = variable, measure = measure), threads)
}

#' Print a fit's settings and correlations
#' @param x A result of [rdc_fit()].
#' @inheritParams print.dep_test
#' @noRd
#' @export
print.rdc_fit <- function(x, digits = 4, ...) {
  settings <- c(n = x$n, measure_parameters(x$measure), ridge = x$ridge)
  sides <- paste0(x$labels, " (", vapply(lengths(x$columns), counted, "", "column"), ")")
  writeLines(c(
    paste("Randomized canonical correlation of", sides[1], "and", sides[2]),
    format_settings(settings, digits),
    "Correlation on the training data, by component:"
  ))
  print(stats::setNames(x$cor, seq_along(x$cor)), digits = digits)
  invisible(x)
}

#' Named numbers as "a = 1, b = 2"
#' @param settings A named numeric vector.
#' @param digits A whole number of significant digits.
#' @noRd
format_settings <- function(settings, digits = 4) {
  paste(names(settings), "=", vapply(settings, format, "", digits = digits, scientific = 2), collapse = ", ")
}
