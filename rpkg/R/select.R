#' Select features that are informative together
#'
#' Greedy forward selection. Each step adds the feature that tells most about `y` beside those
#' already chosen, so it finds complements where the top rows of [dep_screen()] repeat each other.
#'
#' * `"rdc"` takes the feature that gives the largest [rdc()] between the growing set and `y`. Each
#'   statistic equals `rdc()` of that set under the same seed. The set shares `k` random features,
#'   so they see less of each column as it grows, and the statistic can fall. For more than about
#'   four features raise `k`, if there are many times `k` samples, or use `"chs"`.
#' * `"chs"` takes the largest [chs_cond()] of a feature and `y` given the chosen ones, starting with
#'   [chs()]. `eps` is 0.001 unless given. It is deterministic, and slower: beyond two features each
#'   candidate costs about `n^3 / 3` operations, unless `max_rank` is set.
#'
#' A copy of a chosen feature is passed over: one with the same or the reversed ranks, or the same
#' categories. Of equally good features the first wins. Constant features, and those with a missing
#' value where `y` has none, are left out with a warning; rows without `y` are dropped.
#'
#' The statistics are not evidence of dependence: the best of many candidates scores high by chance,
#' and `size` features come back even from noise. To test a selection, use samples that had no part in it.
#'
#' @inheritSection rdc Data
#' @param x The candidates, in any form that [dep_screen()] takes.
#' @param y A vector, factor, matrix or data frame: one variable, however many columns it has. With
#'   a container as `x`, a character vector can name columns of its sample sheet.
#' @param size A whole number: how many features to choose.
#' @param method A string: `"rdc"` or `"chs"`.
#' @param ... Options, by exact name: the measure's own (see [rdc()] and [chs()]), and `features`,
#'   `assay` and `threads` as in [dep_screen()].
#'   Selection does not adjust for sequencing [depth]. Where that matters, raw counts in a matrix bring a
#'   warning, and those of a container, such as a Seurat object, an error. `depth = FALSE` accepts them.
#' @param s A number: the option of [rdc()]. It is listed so that R does not take it for `size`.
#' @return A data frame of class `dep_select`, with the `feature` names in the order chosen and each
#'   step's `statistic`. If names are repeated or missing, `feature.index` follows. It has fewer than
#'   `size` rows, with a warning, if no other feature could be scored.
#' @examples
#' set.seed(1)
#' x <- matrix(runif(200 * 50, -1, 1), 200, dimnames = list(NULL, paste0("f", 1:50)))
#' y <- 2 * x[, "f7"]^2 + x[, "f30"] + rnorm(200, sd = 0.1)
#' x <- cbind(x, copy = exp(x[, "f30"]))
#' dep_select(x, y, size = 2)
#' dep_select(x, y, size = 2, method = "chs")
#' @export
dep_select <- function(x, y, size, method = c("rdc", "chs"), ..., s) {
  options <- c(list(...), if (!missing(s)) list(s = s))
  method <- check_choice(method, "method", c("rdc", "chs"))
  measure <- measure_options(method, options, study_option_names, eps = 1e-3)
  if (missing(y) || is.null(y) || missing(size)) {
    abort(if (missing(size)) "`size`, the number of features to choose," else "`y`", " must be given.")
  }
  study <- gather_study(list(x = x, y = y), options)
  check_no_depth(study, options)
  features <- study$features$x
  size <- check_number(size, "size", 1, features$count, whole = TRUE)
  variables <- selection_variables(study)
  complete <- which(!vapply(variables$x, anyNA, NA))
  warn_left_out(features, setdiff(seq_len(features$count), complete), "missing values")
  if (length(complete) == 0) {
    abort("Every feature of `x` has missing values.")
  }
  variables$x <- variables$x[complete]
  check_finite(variables, measure)

  arguments <- list(size = min(size, length(complete)), measure = draw_weight_stream(measure, variables, size))
  found <- run_engine("select", c(variables, arguments), options[["threads"]], label = "Selecting")
  if (inherits(found, "untestable")) {
    cause <- if (found$reason == "too few samples") "There are too few samples" else "`y` is constant"
    abort(cause, ", so nothing can be selected.")
  }
  warn_left_out(features, complete[found$constant], "a single value")
  if (length(found$feature) < size) {
    warn(
      "Only ", length(found$feature), " of ", counted(size, "feature"), " could be chosen. The others were left out, ",
      "or are copies", if (method == "rdc") ", or would need more samples for this `k`", "."
    )
  }
  rows <- name_rows(list(feature = complete[found$feature], statistic = found$statistic), list(feature = features))
  about <- list(method = method, parameter = c(n = sample_count(variables$y), measure_parameters(measure)))
  structure(list2DF(rows), class = c("dep_select", "data.frame"), about = about)
}

#' Refuse to adjust for depth, and object to raw counts that need it
#' @inheritParams with_depth
#' @noRd
check_no_depth <- function(study, options) {
  depth <- options[["depth"]] %||% "auto"
  if (!identical(depth, "auto") && !isFALSE(depth)) {
    abort("`depth` must be \"auto\" or FALSE, because selection cannot adjust for it.")
  }
  if (isFALSE(depth) || !may_be_counts(study$features$x)) {
    return()
  }
  study <- with_readers(study, environment(), options[["threads"]])
  found <- survey_depth(study, "x", "auto", options[["threads"]])
  is_container <- !is.null(study$features$x$assay)
  verdicts <- c("strata", "quantiles", if (is_container) c("scores", "few features"))
  if (found$is_normalised == 0 && found$verdict %in% verdicts && does_depth_matter(found$log_sizes, study, "x")) {
    # A container gives its counts by default, where a matrix is the user's own choice.
    (if (is_container) abort else warn)(
      "Selection cannot adjust for sequencing depth, and ", found$source, " holds raw counts. ",
      if (is_container) "Choose normalised values with `assay`" else "Normalise them", ", or set `depth = FALSE`."
    )
  }
}

#' The candidates and `y` as variables, on the samples that have `y`
#' @param study A list from [as_study()].
#' @noRd
selection_variables <- function(study) {
  read <- function(side, rows) read_columns(study$features[[side]], seq_len(study$features[[side]]$count), rows)
  incomplete <- incomplete_rows(list(y = read("y", study$rows$y)))
  rows <- if (is.null(incomplete)) study$rows else lapply(study$rows, `[`, !incomplete)
  values <- as.double(study$features$x$count) * length(rows$x)
  if (values > 2^28) {
    abort(
      "`x` has ", counted(values), " values, and selection holds at most ", counted(2^28), ". ",
      "Keep the best features of `dep_screen()` first.",
      kind = "limit"
    )
  }
  list(x = read("x", rows$x), y = read("y", rows$y))
}

#' Warn of features that cannot be candidates, if any
#' @param features A list from [as_features()].
#' @param which An integer vector of their indices.
#' @param fault A string: what they have.
#' @noRd
warn_left_out <- function(features, which, fault) {
  if (length(which)) {
    names <- quoted(feature_names(features, which))
    warn("Left out ", counted(length(which), "feature"), " with ", fault, ": ", names, ".")
  }
}

#' Draw enough of RDC's weights for any set, which takes from their start what [rdc()] would draw
#' @param measure A list from [measure_options()].
#' @param variables A list from [selection_variables()].
#' @param size A whole number: the most features in a set.
#' @noRd
draw_weight_stream <- function(measure, variables, size) {
  if (measure$method != "rdc") {
    return(measure)
  }
  measure <- draw_weights(measure, size, projected_columns(variables$y))
  levels <- sort(lengths(lapply(Filter(is.integer, variables$x), attr, "labels")), decreasing = TRUE)
  if (length(levels)) {
    # Beside numbers, each combination of categories is an input.
    combinations <- min(prod(utils::head(levels, size)), sample_count(variables$y))
    measure$y_weights <- c(measure$y_weights, rnorm(combinations * measure$k))
  }
  measure
}

#' Print a selection under its settings
#' @param x A result of [dep_select()].
#' @param ... Passed to [print.data.frame()].
#' @noRd
#' @export
print.dep_select <- function(x, ...) {
  about <- attr(x, "about")
  if (!is.null(about)) {
    measure <- if (about$method == "rdc") "RDC of the growing set" else "conditional CHS"
    writeLines(paste0("Forward selection by ", measure, " (", format_settings(about$parameter), ")"))
  }
  NextMethod()
}
