#' Name the shape of each feature along a phenotype
#'
#' A small p-value says that a feature and `y` are related. This says how, and tests whether the relation is more
#' than a steady rise or fall.
#'
#' Spearman's correlation is tested within up to 32 overlapping ranges of `y`. A relation is shown not to be
#' monotone if it clearly rises in one range and clearly falls in another. Steps, plateaus, ties and an uneven
#' spread do not count. `p.monotone` allows for the number of ranges, errs on the safe side, and is 1 for most
#' monotone features. Nothing is drawn at random.
#'
#' `shape` describes what these data show, and is no test: a weak peak may be named `"increasing"` or
#' `"none"`, and about one unrelated feature in twenty gets a name. So screen first, and report a turn
#' where `adj.p.monotone` is small. Waves of more than about six cycles are too fine for it.
#'
#' Samples are compared only with others in the same categories of `z`, and of like [depth]. The effect of any
#' other covariate is first taken out, by a regression that assumes no shape for `y`.
#'
#' @inheritParams dep_screen
#' @param x The features, in any form that [dep_screen()] takes, or one vector.
#' @param y A vector with an order: numbers, dates, an ordered factor or two categories. With a container as `x`
#'   it may name a column of the sample sheet.
#' @param ... Options, by exact name: `features`, `assay`, `depth` and `threads`, as in [dep_screen()].
#' @return A data frame with a row for each feature, in their order.
#'   * `x`: its name.
#'   * `shape`: `"increasing"`, `"decreasing"`, `"peak"`, `"valley"`, `"wave"` (several turns), `"spread"` (only
#'     the spread changes) or `"none"`.
#'   * `turn`: the value of `y` at a peak or a valley.
#'   * `p.monotone`: small if no monotone relation fits. It is `NA`, with a warning, for a feature that is
#'     constant or has more than two categories. Its `shape` is then `"none"`. The same holds for all features
#'     if `z` has over one term for every two samples.
#'   * `adj.p.monotone`: the same after Benjamini and Hochberg's adjustment.
#' @examples
#' set.seed(1)
#' age <- runif(200, 20, 80)
#' genes <- cbind(line = age / 20, peak = -(age / 15 - 3)^2, fan = rnorm(200, 0, age / 15), noise = 0)
#' dep_shape(genes + rnorm(800, sd = 0.5), age)
#' @export
dep_shape <- function(x, y, z = NULL, ...) {
  options <- list(...)
  check_option_names(options, study_option_names)
  if (missing(y) || is.null(y)) {
    abort("`y` must be given.")
  }
  check_exchangeable(list(x = x, y = y, z = z))
  study <- as_study(list(x = x, y = y, z = z), options)
  along <- only_phenotype(study)[[1]]
  if (length(unique(along)) < 2) {
    abort("`y` must have at least 2 values, not ", length(unique(along)), ".")
  }
  if (is.integer(along) && length(unique(along)) > 2) {
    abort("`y` has categories with no order, so nothing can rise along it. Give their order with `ordered()`.")
  }
  study <- with_depth(study, options)
  features <- seq_len(study$features$x$count)
  shapes <- shapes_of(study, cbind(features, 1L), options)
  undescribed <- which(is.na(shapes$p.monotone))
  if (length(undescribed)) {
    warn(
      "`p.monotone` is NA for ", counted(length(undescribed), "feature"), " without two ordered values to compare: ",
      quoted(feature_names(study$features$x, undescribed)), ".",
      if (length(undescribed) == length(features) && !is.null(z)) " Or `z` has over one term for every two samples."
    )
  }
  shapes$turn <- as_given(shapes$turn, along)
  shapes$adj.p.monotone <- stats::p.adjust(shapes$p.monotone, "BH")
  list2DF(c(list(x = feature_names(study$features$x)), shapes))
}

#' The `shape`, `turn` and `p.monotone` of some pairs of a study
#' @param pairs An integer matrix of the features' places, with two columns.
#' @inheritParams with_depth
#' @noRd
shapes_of <- function(study, pairs, options) {
  arguments <- c(study_arguments(study), list(measure = list(method = "multiscale"), pairs = pairs))
  run_on_features("shapes", arguments, study, options[["threads"]])
}

#' The shapes of a screen's best hits, as a list of `x`, `y`, `statistic` and `shape`, or `NULL`
#' @param rows The engine's list of columns.
#' @inheritParams with_depth
#' @noRd
shapes_of_hits <- function(rows, study, options) {
  # Few enough to take little of the screen's time.
  most <- min(5000, max(20, 5e5 %/% length(study$rows$x) %/% ceiling(max(1, length(study$z)) / 5)))
  hits <- utils::head(which(rows$adj.p.value <= 0.05), most)
  if (length(hits) == 0 || !is.null(study[["subject"]]) || !is.null(study$survival)) {
    return(NULL)
  }
  found <- if_within_limits(shapes_of(study, cbind(rows$x[hits], rows$y[hits]), options))
  hits <- hits[!is.na(found$p.monotone)]
  list(
    x = feature_names(study$features$x, rows$x[hits]),
    y = feature_names(study$features$y %||% study$features$x, rows$y[hits]),
    statistic = rows$statistic[hits], shape = found$shape[!is.na(found$p.monotone)]
  )
}

#' How one of a test's variables runs along the other, as a list of `shape`, `turn` and the one it is `along`; or `NULL`
#' @param variables A named list of variables from [as_variables()].
#' @param estimate A number: the test's effect size.
#' @param threads What the user gave as `threads`, or `NULL`.
#' @noRd
shape_of_test <- function(variables, estimate, threads) {
  if (any(lengths(variables[1:2]) > 1)) {
    return(NULL)
  }
  n <- sample_count(variables$x)
  # A strong relation shows its shape in few samples.
  enough <- min(5e4, max(500, 150 / estimate^2))
  if (n > enough) {
    variables <- lapply(variables, take_rows, round(seq(1, n, length.out = enough)))
  }
  arguments <- list(pair = unname(c(variables$y, variables$x)), z = variables[["z"]])
  found <- if_within_limits(run_engine("shape", arguments, threads, is_quick = TRUE))
  # A turn tells most, and `y` is the response unless the other way tells more.
  telling <- match(found$shape, c("none", "spread"), 3) + found$shape %in% c("peak", "valley", "wave")
  best <- which.max(telling)
  if (isTRUE(telling[best] > 1)) {
    turn <- as_given(found$turn[best], variables[[best]][[1]])
    list(shape = found$shape[best], turn = turn, along = c("x", "y")[best])
  }
}

#' A value that nobody asked for, or `NULL` if it would pass a limit
#' @param code An expression.
#' @noRd
if_within_limits <- function(code) {
  tryCatch(code, rankdep_error_limit = function(error) NULL)
}
