# The engine takes a variable as a list of columns: doubles are numbers, and integers are codes of
# unordered categories.

#' Turn what the user gave into a variable
#' @param x A vector, factor, matrix or data frame with samples in rows.
#' @param name A string: the argument's name.
#' @noRd
as_variable <- function(x, name) {
  if (is.numeric(x) && is.null(attributes(x))) {
    return(list(as.double(x)))
  }
  columns <- as_columns(x, name)
  if (length(columns) == 0 || length(columns) > 10000) {
    abort("`", name, "` must have from 1 to 10,000 columns, not ", counted(length(columns)), ".")
  }
  columns
}

#' Split a vector, matrix or data frame into checked columns
#' @inheritParams as_variable
#' @noRd
as_columns <- function(x, name) {
  if (isS4(x) && length(dim(x)) == 2) {
    x <- if (inherits(x, "DataFrame")) as.data.frame(x, optional = TRUE) else as.matrix(x)
  }
  if (length(dim(x)) > 2) {
    abort("`", name, "` must be a vector, matrix or data frame, not an array of ", length(dim(x)), " dimensions.")
  }
  if (length(dim(x)) < 2) {
    return(list(as_column(x, paste0("`", name, "`"))))
  }
  labels <- colnames(x)
  place <- function(j) paste0("Column ", if (is.null(labels)) j else quoted(labels[j]), " of `", name, "`")
  if (!is.data.frame(x)) {
    return(stats::setNames(lapply(seq_len(ncol(x)), function(j) as_column(x[, j], place(j))), labels))
  }
  x <- as.list(x)
  nested <- function(j) {
    if (length(dim(x[[j]])) < 2) list(as_column(x[[j]], place(j))) else as_columns(x[[j]], paste0(name, "$", labels[j]))
  }
  do.call(c, stats::setNames(lapply(seq_along(x), nested), labels)) %||% list()
}

#' Turn one column into numbers or category codes
#' @param x A vector or factor.
#' @param place A string that names the column at the start of a sentence.
#' @noRd
as_column <- function(x, place) {
  if (is.character(x) || (is.factor(x) && !is.ordered(x))) {
    return(as_categories(x, place))
  }
  if (!typeof(x) %in% c("double", "integer", "logical") && !inherits(x, "POSIXlt")) {
    abort(place, " must hold numbers, dates or categories, not ", describe(x), ".")
  }
  as.double(x)
}

#' Code categories from 1, keeping their names as the attribute `labels`
#' @param x A character vector or a factor. Blanks are missing, and spaces around a label are ignored.
#' @inheritParams as_column
#' @noRd
as_categories <- function(x, place) {
  text <- as.character(x)
  spellings <- unique(text)
  trimmed <- trimmed_labels(spellings)
  labels <- unique(trimmed[!is.na(trimmed) & nzchar(trimmed)])
  codes <- match(trimmed, labels)[match(text, spellings)]
  check_categories(labels, tabulate(codes, length(labels)), is.factor(x), place)
  structure(codes, labels = labels)
}

#' Text without the spaces around it
#' @param spellings A character vector.
#' @noRd
trimmed_labels <- function(spellings) {
  trimmed <- gsub("^(\\s|\xc2\xa0)+|(\\s|\xc2\xa0)+$", "", spellings, useBytes = TRUE)
  Encoding(trimmed) <- if (length(spellings)) Encoding(spellings) else "unknown"
  trimmed
}

#' Refuse text that is numbers or identifiers, and untidy spellings
#' @param labels A character vector of distinct labels.
#' @param counts An integer vector: how often each occurs.
#' @param is_factor A flag: whether the user declared them categories.
#' @inheritParams as_column
#' @noRd
check_categories <- function(labels, counts, is_factor, place) {
  n <- sum(counts)
  number <- "^[-+<>(]?[$]?([0-9][0-9 .,']*|[.,][0-9]+)([eE][-+]?[0-9]+)? ?[%)]?$"
  is_number <- grepl(number, labels, useBytes = TRUE)
  is_many <- length(labels) > max(10, n / 2)
  if (sum(counts[is_number]) > n / 2 && (!is_factor || is_many)) {
    unreadable <- labels[!grepl("^[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$", labels, useBytes = TRUE)]
    abort(
      place, " holds numbers as text, such as ", quoted(utils::head(c(unreadable, labels), 1)), ". ",
      "Read it with the right `dec` and `na.strings`, or convert it with `as.numeric()`. ",
      "If these are categories use `factor()`, and if identifiers remove them."
    )
  }
  if ((n > 2 && length(labels) == n) || (is_many && length(labels) > 0.9 * n)) {
    is_unsplit <- all(grepl("[;,\t].*[;,\t]", labels, useBytes = TRUE))
    abort(
      place, " looks like an ID column: ", counted(length(labels)), " of its ", counted(n),
      " values differ (", quoted(labels), "). Remove it, or read the file with `row.names = 1`.",
      if (is_unsplit) " If these are whole lines of the file, set `sep`."
    )
  }
  if (!is_factor) {
    check_spellings(labels, place)
  }
}

#' Refuse text that may mean missing, or that may be one category typed in two ways
#' @inheritParams check_categories
#' @noRd
check_spellings <- function(labels, place) {
  is_marker <- grepl("^(#?n/a|nan|null|[?.])$", labels, ignore.case = TRUE, useBytes = TRUE) | labels == "NA"
  if (any(is_marker)) {
    abort(
      place, " has the value ", quoted(labels[is_marker][1]), ", which may mean missing. ",
      "Make it `NA` (see `na.strings`), or use `factor()` to keep it as a category."
    )
  }
  # Case does tell genotypes apart: AA, Aa and aa.
  folded <- gsub("([A-Z])", "\\L\\1", labels, perl = TRUE, useBytes = TRUE)
  clash <- folded[duplicated(folded) & !grepl("^([a-z])[/|]?\\1$", folded, perl = TRUE, useBytes = TRUE)]
  if (length(clash)) {
    abort(
      place, " has ", quoted(labels[folded == clash[1]]), ", which differ only in case. ",
      "Spell them alike, or use `factor()` to keep them apart."
    )
  }
}

#' Turn a list, data frame or matrix into a named list of variables
#' @param vars What the user gave as `vars`.
#' @noRd
as_variable_list <- function(vars) {
  if (!is.list(vars) && length(dim(vars)) != 2) {
    abort("`vars` must be a list, data frame or matrix of variables, not ", describe(vars), ".")
  }
  if (!is.list(vars)) {
    vars <- stats::setNames(lapply(seq_len(ncol(vars)), function(j) vars[, j]), colnames(vars))
  }
  if (length(vars) < 2) {
    abort("`vars` must hold at least 2 variables, not ", length(vars), ".")
  }
  given <- names(vars) %||% character(length(vars))
  labels <- ifelse(nzchar(given), paste0("vars$", given), paste0("vars[[", seq_along(vars), "]]"))
  stats::setNames(Map(as_variable, as.list(vars), labels), labels)
}

#' The number of samples of a variable
#' @param variable A list from [as_variable()].
#' @noRd
sample_count <- function(variable) {
  length(variable[[1]])
}

#' Whether all of a variable's samples are equal
#' @inheritParams sample_count
#' @noRd
is_constant <- function(variable) {
  all(vapply(variable, function(column) all(column == column[1]), NA))
}

#' The number of columns that RDC projects: beside numbers, one for each combination of categories
#' @inheritParams sample_count
#' @noRd
projected_columns <- function(variable) {
  if (length(variable) == 1) {
    return(1)
  }
  is_coded <- vapply(variable, is.integer, NA)
  if (!any(is_coded) || all(is_coded)) {
    return(length(variable))
  }
  sum(!is_coded) + sum(!duplicated(do.call(paste, unname(variable[is_coded]))))
}

#' Check that variables have the same length, and find the rows with a missing value
#' @param variables A named list of variables from [as_variable()].
#' @return `NULL` if there are none, else a logical vector.
#' @noRd
incomplete_rows <- function(variables) {
  n <- length(variables[[1]][[1]])
  for (j in seq_along(variables)) {
    if (length(variables[[j]][[1]]) != n) {
      is_turned <- length(variables[[j]]) == n || length(variables[[1]]) == sample_count(variables[[j]])
      abort(
        "`", names(variables)[j], "` has ", counted(sample_count(variables[[j]]), "sample"), ", but `",
        names(variables)[1], "` has ", counted(n), ".", if (is_turned) " Samples go in rows: transpose with `t()`."
      )
    }
  }
  if (anyNA(variables, recursive = TRUE)) {
    Reduce(`|`, lapply(unlist(variables, recursive = FALSE, use.names = FALSE), is.na))
  }
}

#' Some rows of a variable
#' @inheritParams sample_count
#' @param rows An integer or logical vector.
#' @noRd
take_rows <- function(variable, rows) {
  lapply(variable, function(column) `attr<-`(column[rows], "labels", attr(column, "labels")))
}

#' Refuse infinite values where ranks are not taken
#' @inheritParams incomplete_rows
#' @param measure A list from [measure_options()].
#' @noRd
check_finite <- function(variables, measure) {
  for (j in if (isFALSE(measure$copula)) seq_along(variables)) {
    if (any(vapply(variables[[j]], function(column) any(is.infinite(column)), NA))) {
      abort("`", names(variables)[j], "` has infinite values, which need `copula = TRUE`.")
    }
  }
}

#' Up to 2,000 evenly spread values of a column, as numbers or a factor, for plots
#' @param column One column of a variable.
#' @noRd
plotted_values <- function(column) {
  values <- column[round(seq.int(1, length(column), length.out = min(length(column), 2000)))]
  labels <- attr(column, "labels")
  if (is.integer(column)) factor(labels[values], sort(labels, method = "radix")) else values
}
