# The engine takes a variable as a list of columns: doubles are numbers, and integers are codes of
# unordered categories. For results and plots, a column may have the attribute `labels`, of its codes or
# ordered levels, or `calendar`: the attributes that make its numbers dates, times or time differences.

#' Turn what the user gave into variables whose rows are the same samples
#' @param inputs A named list of vectors, factors, matrices or data frames, with samples in rows, or `NULL`.
#' @noRd
as_variables <- function(inputs) {
  inputs <- inputs[!vapply(inputs, is.null, NA) | names(inputs) != "z"]
  variables <- Map(as_variable, inputs, names(inputs))
  if (is.null(unlist(lapply(inputs, attributes))) && length(unique(lengths(inputs))) == 1) {
    return(variables)
  }
  rows <- align_samples(Map(describe_rows, inputs, variables))
  Map(function(variable, rows) if (is.unsorted(rows)) take_rows(variable, rows) else variable, variables, rows)
}

#' An input with samples in rows, as [align_samples()] takes it
#' @param x What the user gave.
#' @param columns A list of its columns.
#' @param sample_names A character vector, or `NULL`.
#' @noRd
describe_rows <- function(x, columns, sample_names = row_labels(x)) {
  list(
    samples = NROW(columns[[1]]), sample_names = sample_names, count = length(columns), names = names(columns),
    turn = if (length(columns) > 1) "samples go in rows, so transpose it with `t()`"
  )
}

#' Turn what the user gave into a variable
#' @param x A vector, factor, matrix or data frame with samples in rows.
#' @param name A string: the argument's name.
#' @noRd
as_variable <- function(x, name) {
  if (is.numeric(x) && is.null(attributes(x))) {
    columns <- list(as.double(x))
    check_missing_codes(list(columns = columns), function(j) paste0("`", name, "`"))
    return(columns)
  }
  check_margins(x, name)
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
  columns <- split_columns(x, name)
  places <- attr(columns, "places")
  attr(columns, "places") <- NULL
  others <- which(!are_plain(columns))
  if (is.character(x) && is.matrix(x)) {
    # One stray word turns a whole matrix into text, so the error should come from the column that has it.
    is_readable <- function(spellings) all(is_plain_number(trimmed_labels(spellings)) | is.na(spellings))
    others <- others[order(vapply(lapply(columns, unique), is_readable, NA))]
  }
  columns[others] <- lapply(others, function(j) as_column(columns[[j]], places(j)))
  check_missing_codes(list(columns = columns), places)
  columns
}

#' A vector, matrix or data frame as a list of columns that hold their true values
#'
#' The attribute `places` is a function from a column's position to a string that names it.
#' @inheritParams as_variable
#' @noRd
split_columns <- function(x, name) {
  x <- true_values(x, paste0("`", name, "`"))
  if (length(dim(x)) > 2) {
    abort("`", name, "` must be a vector, matrix or data frame, not an array of ", length(dim(x)), " dimensions.")
  }
  if (length(dim(x)) < 2) {
    return(structure(list(x), places = function(j) paste0("`", name, "`")))
  }
  labels <- colnames(x)
  place <- function(j) paste0("Column ", if (is.null(labels)) j else quoted(labels[j]), " of `", name, "`")
  if (is.data.frame(x)) {
    x <- as.list(x)
    nested <- function(j) {
      column <- true_values(x[[j]], place(j))
      if (length(dim(column)) < 2) list(column) else c(split_columns(column, paste0(name, "$", labels[j])))
    }
    columns <- if (all(are_plain(x))) x else do.call(c, stats::setNames(lapply(seq_along(x), nested), labels))
    labels <- names(columns)
  } else {
    columns <- stats::setNames(lapply(seq_len(ncol(x)), function(j) x[, j]), labels)
  }
  structure(columns, places = place)
}

#' The true values of an input that sorts the samples into sets, with their names
#' @inheritParams as_variable
#' @noRd
identifier_values <- function(x, name) {
  columns <- split_columns(x, name)
  if (length(columns) != 1) {
    abort("`", name, "` must be one vector or factor, not ", counted(length(columns), "column"), " of a table.")
  }
  values <- columns[[1]]
  if (!is_text(values)) {
    check_missing_codes(list(columns = list(as_column(values, attr(columns, "places")(1)))), attr(columns, "places"))
  }
  stats::setNames(if (inherits(values, "POSIXlt")) as.POSIXct(values) else values, row_labels(x))
}

#' Which columns are doubles and no more
#' @param columns A list.
#' @noRd
are_plain <- function(columns) {
  vapply(columns, is.double, NA, USE.NAMES = FALSE) & lengths(lapply(columns, attributes), FALSE) == 0
}

#' Turn one column into numbers or category codes
#' @param x A vector or factor from [split_columns()].
#' @param place A string that names the column at the start of a sentence.
#' @noRd
as_column <- function(x, place) {
  if (is.character(x) || (is.factor(x) && !is.ordered(x))) {
    return(as_categories(x, place))
  }
  if (is.ordered(x)) {
    places <- replace(as.integer(x), is_missing_label(trimmed_labels(levels(x)))[as.integer(x)], NA)
    return(structure(as.double(places), labels = levels(x)))
  }
  if (!typeof(x) %in% c("double", "integer", "logical") && !inherits(x, "POSIXlt")) {
    abort(place, " must hold numbers, dates or categories, not ", describe(x), ".")
  }
  `attr<-`(as.double(x), "calendar", calendar_of(x))
}

#' The attributes that make numbers dates, times or time differences like these, or `NULL`
#' @inheritParams as_column
#' @noRd
calendar_of <- function(x) {
  if (inherits(x, "Date")) {
    list(class = "Date")
  } else if (inherits(x, "POSIXt")) {
    list(class = c("POSIXct", "POSIXt"), tzone = attr(x, "tzone")[1])
  } else if (inherits(x, "difftime")) {
    list(class = "difftime", units = units(x))
  }
}

#' Some of a column's numbers as the labels, dates or times that the user gave
#' @param values A numeric vector.
#' @param column One column of a variable.
#' @noRd
as_given <- function(values, column) {
  labels <- attr(column, "labels")
  if (is.null(labels)) {
    return(`attributes<-`(values, attr(column, "calendar")))
  }
  factor(labels[values], labels, ordered = is.double(column))
}

#' A list, data frame or matrix as a named list of inputs
#' @param vars What the user gave as `vars`.
#' @noRd
joint_inputs <- function(vars) {
  if (!is.list(vars) && length(dim(vars)) != 2) {
    abort("`vars` must be a list, data frame or matrix of variables, not ", describe(vars), ".")
  }
  if (length(dim(vars)) == 2) {
    check_margins(vars, "vars")
    labels <- row_labels(vars)
    columns <- if (is.data.frame(vars)) as.list(vars) else c(split_columns(vars, "vars"))
    vars <- lapply(columns, function(own) if (is.atomic(own) && is.null(dim(own))) `names<-`(own, labels) else own)
  }
  if (length(vars) < 2) {
    abort("`vars` must hold at least 2 variables, not ", length(vars), ".")
  }
  given <- names(vars) %||% character(length(vars))
  is_named <- nzchar(given) & !duplicated(given)
  stats::setNames(as.list(vars), ifelse(is_named, paste0("vars$", given), paste0("vars[[", seq_along(vars), "]]")))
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
  run_engine("is_constant", list(x = variable), 1, is_quick = TRUE) == 1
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

#' Find the rows with a missing value
#' @param variables A named list of variables of one length.
#' @return `NULL` if there are none, else a logical vector.
#' @noRd
incomplete_rows <- function(variables) {
  if (anyNA(variables, recursive = TRUE)) {
    Reduce(`|`, lapply(unlist(variables, recursive = FALSE, use.names = FALSE), is.na))
  }
}

#' Some rows of a variable
#' @inheritParams sample_count
#' @param rows An integer or logical vector.
#' @noRd
take_rows <- function(variable, rows) {
  lapply(variable, function(column) `attributes<-`(column[rows], attributes(column)))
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
