#' Turn the user's `pairs` into an integer matrix of distinct pairs, or `NULL`
#' @param pairs What the user gave.
#' @param first,second Lists from [as_features()], which its two columns refer to.
#' @noRd
pair_indices <- function(pairs, first, second) {
  if (is.null(pairs)) {
    return(NULL)
  }
  if (length(dim(pairs)) != 2 || ncol(pairs) != 2 || nrow(pairs) == 0) {
    given <- if (length(dim(pairs)) == 2) paste(dim(pairs), collapse = " by ") else describe(pairs)
    abort("`pairs` must be a matrix or data frame with 2 columns and at least 1 row, not ", given, ".")
  }
  pairs <- true_values(pairs, "`pairs`")
  column <- function(j) true_values(if (is.matrix(pairs)) pairs[, j] else pairs[[j]], paste("Column", j, "of `pairs`"))
  indices <- cbind(feature_indices(column(1), first, 1), feature_indices(column(2), second, 2))
  repeated <- duplicated(indices[, 1] + as.double(first$count) * indices[, 2])
  if (any(repeated)) {
    inform("`pairs` repeats ", counted(sum(repeated), "pair"), "; each is tested once.")
  }
  indices[!repeated, , drop = FALSE]
}

#' Find the features that one column of `pairs` refers to
#' @param keys A vector of names or indices.
#' @param features A list from [as_features()].
#' @param column A whole number: which column of `pairs` this is.
#' @noRd
feature_indices <- function(keys, features, column) {
  names <- feature_names(features)
  by_name <- function(keys) {
    found <- match(as_id(keys), names, incomparables = NA)
    if (anyNA(found)) match(as_utf8(as_id(keys)), as_utf8(names), incomparables = NA) else found
  }
  distinct <- unique(keys)
  named <- by_name(distinct)
  placed <- if (is.numeric(keys)) match(distinct, seq_along(names)) else NA
  is_by_name <- !is.numeric(keys) || (anyNA(placed) && !anyNA(named))
  found <- if (is_by_name) named else placed
  if (anyNA(found)) {
    abort(
      "Column ", column, " of `pairs` has ", quoted(as_id(distinct[is.na(found)])), ", not among the ",
      counted(features$count, "feature"), "."
    )
  }
  doubtful <- which(found != named)
  if (length(doubtful)) {
    abort(
      "Column ", column, " of `pairs` has ", quoted(as_id(distinct[doubtful])), ", both the position of one feature ",
      "and the name of another. Which is meant? For names, convert the column with `as.character()`. ",
      "For positions, pass the names at those positions."
    )
  }
  ambiguous <- if (is_by_name) intersect(names[duplicated(names)], names[found])
  if (length(ambiguous)) {
    abort("Column ", column, " of `pairs` has ", quoted(ambiguous), ", the name of several features. Use indices.")
  }
  found[match(keys, distinct)]
}
