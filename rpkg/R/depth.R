#' Refuse a container's raw counts where sequencing depth alone would give hits
#'
#' A deeper library has more of every feature. That matters if depth varies beyond what `z` explains and,
#' against one phenotype, also follows it.
#' @param study A list from [as_study()].
#' @param depth What the user gave as `depth`, or `NULL`.
#' @noRd
check_depth <- function(study, depth) {
  if (!is.null(depth) && !identical(depth, "auto") && !isFALSE(depth)) {
    abort(
      "`depth` must be \"auto\" or FALSE, not ", describe(depth), ": there is no adjustment for depth. ",
      "Pass normalised values, or put the library sizes in `z`."
    )
  }
  for (name in names(Filter(function(own) !isFALSE(depth) && holds_counts(own), study$features))) {
    if (does_depth_matter(log_depths(study$features[[name]])[study$rows[[name]]], study)) {
      abort(
        "The assay of `", name, "` holds raw counts, and the samples' sequencing depth would give false ",
        "hits. Choose normalised values with `assay` (such as \"logcounts\"), or put the library sizes in `z`. ",
        "To test the counts as they are, set `depth = FALSE`."
      )
    }
  }
}

#' Whether a container's assay is counts, by its name or because it has whole numbers beyond a score's
#' @param features A list from [as_features()].
#' @noRd
holds_counts <- function(features) {
  if (is.null(features$assay) || is.list(features$data) || features$count == 0) {
    return(FALSE)
  }
  data <- features$data
  some <- seq_len(min(features$samples, 20))
  values <- as.matrix(if (features$in_rows) data[, some, drop = FALSE] else data[some, , drop = FALSE])
  values <- values[is.finite(values)]
  is_named <- grepl("count", features$assay, ignore.case = TRUE) && !grepl("log|norm|cpm", tolower(features$assay))
  length(values) > 0 && min(values) >= 0 && (is_named || (max(values) > 10 && all(values == round(values))))
}

#' The log of each sample's depth: its median ratio among features seen in all samples, or its total
#' @param features A list from [as_features()], of counts.
#' @noRd
log_depths <- function(features) {
  counts <- features$data
  if (!is.matrix(counts)) {
    sums <- if (inherits(counts, "Matrix")) list(Matrix::rowSums, Matrix::colSums) else
      list(DelayedArray::rowSums, DelayedArray::colSums)
    return(log1p(sums[[1 + features$in_rows]](counts, na.rm = TRUE)))
  }
  logs <- log(counts[which(rowSums(counts > 0) == ncol(counts)), , drop = FALSE])
  if (nrow(logs) < 20) log1p(colSums(counts, na.rm = TRUE)) else apply(logs - rowMeans(logs), 2, stats::median)
}

#' Whether depth could make the features of a study dependent
#' @param depths A numeric vector from [log_depths()], on the study's samples.
#' @inheritParams check_depth
#' @noRd
does_depth_matter <- function(depths, study) {
  as_term <- function(column) if (is.integer(column)) factor(column) else outer(rank(column), 1:3, `^`)
  terms <- lapply(Filter(function(column) length(unique(column)) > 1, unname(study$z)), as_term)
  design <- do.call(cbind, c(list(rep(1, length(depths))), lapply(terms, function(term) stats::model.matrix(~term))))
  left <- function(values) stats::lm.fit(design, values)$residuals
  is_even <- function() stats::sd(left(depths)) < 0.05 || stats::sd(left(rank(depths))) < 0.02 * length(depths)
  if (length(depths) < 3 || !all(is.finite(depths)) || is_even()) {
    return(FALSE)
  }
  if (!identical(study$features$y$count, 1L)) {
    return(TRUE)
  }
  y <- read_columns(study$features$y, 1L, study$rows$y)
  measure <- measure_options(scheme_of(study$z)$method, list())
  null <- with_seed(1, null_options(list(B = 999, tail = FALSE)))
  test <- run_engine("test", list(x = list(unname(depths)), y = y, z = study$z, measure = measure, null = null))
  isTRUE(test$p.value <= 0.05)
}
