#' Tests and screens as plain tables
#'
#' Methods for the `tidy()` and `glance()` of the broom and generics packages, and a test's `summary()`.
#'
#' @param x A result of [dep_test()] or [dep_screen()].
#' @param object A result of [dep_test()].
#' @param level A number: the largest `adj.p.value` that counts as significant.
#' @param ... Ignored.
#' @return A tibble if that package is installed, and otherwise a data frame.
#'   * For a test, `tidy()` gives one row of `estimate`, `statistic`, `p.value`, `p.error`, `p.type`
#'     and `method`. `glance()` adds `nobs`, `B`, `scheme`, `exact` and the measure's options.
#'   * For a screen, `tidy()` gives its rows. `glance()` gives one row of `method`, `adjust`, `tests`,
#'     `skipped`, `rows`, `significant`, `complete` (`FALSE` if significant rows may have been
#'     dropped), `scheme`, `exact` and the measure's options.
#'
#'   `summary()` gives the test, with class `summary.dep_test` and, as `null.quantiles`, the quantiles
#'   of the values that its statistic takes by chance.
#' @examples
#' test <- dep_test(cars$speed, cars$dist)
#' summary(test)
#' if (requireNamespace("generics", quietly = TRUE)) {
#'   print(generics::tidy(test))
#'   print(generics::glance(dep_screen(mtcars[, -1], mtcars$mpg)))
#' }
#' @exportS3Method generics::tidy
tidy.dep_test <- function(x, ...) { # nolint: object_name_linter.
  as_tidy(lapply(c(unclass(x)[tidy_test_columns], hazard.ratio = x$hazard.ratio), unname))
}

tidy_test_columns <- c("estimate", "statistic", "p.value", "p.error", "p.type", "method")

#' @rdname tidy.dep_test
#' @exportS3Method generics::glance
glance.dep_test <- function(x, ...) { # nolint: object_name_linter.
  about <- list(nobs = x$n, B = x$B, scheme = x$scheme, exact = x$exact)
  about$subjects <- x$subjects
  as_tidy(c(lapply(unclass(x)[tidy_test_columns], unname), about, as.list(x$parameter)))
}

#' @rdname tidy.dep_test
#' @exportS3Method generics::tidy
tidy.dep_screen <- function(x, ...) { # nolint: object_name_linter.
  as_tidy(as.list(as_plain_table(x)))
}

#' @rdname tidy.dep_test
#' @exportS3Method generics::glance
glance.dep_screen <- function(x, level = 0.05, ...) { # nolint: object_name_linter.
  check_whole_screen(x, "`glance()`")
  about <- attr(x, "about")
  found <- count_significant(x, check_number(level, "level", 0, 1))
  counts <- list(rows = nrow(x), significant = found$count, complete = found$complete)
  settings <- c(about[intersect(c("scheme", "exact", "subjects"), names(about))], as.list(about$parameter))
  as_tidy(c(about[c("method", "adjust", "tests", "skipped")], counts, settings))
}

#' Columns as a tibble, which broom's users expect, or as a data frame without that package
#' @param columns A named list of vectors of one length.
#' @noRd
as_tidy <- function(columns) {
  has_tibble <- requireNamespace("tibble", quietly = TRUE)
  if (has_tibble) tibble::as_tibble(columns, .name_repair = "minimal") else list2DF(columns)
}

#' @rdname tidy.dep_test
#' @export
summary.dep_test <- function(object, ...) {
  object$null.quantiles <- if (length(object$null)) stats::quantile(object$null, c(0.5, 0.9, 0.95, 0.99))
  structure(object, class = "summary.dep_test")
}

#' Print a test with its null's quantiles
#' @param x A result of [summary.dep_test()].
#' @inheritParams print.dep_test
#' @noRd
#' @export
print.summary.dep_test <- function(x, digits = 4, ...) {
  print.dep_test(x, digits)
  if (!is.null(x$null.quantiles)) {
    values <- counted(length(x$null), "value")
    writeLines(paste0("Quantiles of ", names(x$statistic), " under the null, from ", values, ":"))
    print(x$null.quantiles, digits = digits)
  }
  invisible(x)
}
