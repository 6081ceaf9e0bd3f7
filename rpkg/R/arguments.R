#' Check for one number in a range
#' @param value Any R object.
#' @param name A string: the argument's name.
#' @param low,high Numbers: the range, with its ends.
#' @param whole A flag: whether the number must be whole.
#' @noRd
check_number <- function(value, name, low, high, whole = FALSE) {
  is_number <- is.numeric(value) && length(value) == 1 && !is.na(value)
  if (!is_number || value < low || value > high || (whole && value != round(value))) {
    range <- if (high == Inf) paste("of at least", low) else paste("from", low, "to", high)
    abort("`", name, "` must be a ", if (whole) "whole ", "number ", range, ", not ", describe(value), ".")
  }
  as.double(value)
}

#' Check for `TRUE` or `FALSE`
#' @param value Any R object.
#' @param name A string: the argument's name.
#' @noRd
check_flag <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) {
    abort("`", name, "` must be TRUE or FALSE, not ", describe(value), ".")
  }
  isTRUE(value)
}

#' Check for one of some strings, as `match.arg()` does
#' @param value Any R object. All of `choices` stand for the first.
#' @param name A string: the argument's name.
#' @param choices A character vector.
#' @param exact A flag: whether to refuse abbreviations.
#' @noRd
check_choice <- function(value, name, choices, exact = FALSE) {
  if (identical(value, choices)) {
    return(choices[1])
  }
  found <- if (is.character(value) && length(value) == 1) (if (exact) match else pmatch)(value, choices) else NA
  if (is.na(found)) {
    abort("`", name, "` must be one of ", quoted(choices, Inf), ", not ", describe(value), ".")
  }
  choices[found]
}

#' Check that everything passed through `...` has a known, exact name
#' @param options A list: the `...`.
#' @param known A character vector of the names allowed.
#' @param hint A function from an unknown name to a sentence about it, or to `NULL`.
#' @noRd
check_option_names <- function(options, known, hint = function(name) NULL) {
  given <- names(options) %||% character(length(options))
  if (!all(nzchar(given))) {
    abort("Options in `...` must be named, and option ", which(!nzchar(given))[1], " is not.")
  }
  if (anyDuplicated(given)) {
    abort("`", given[anyDuplicated(given)], "` is given twice.")
  }
  if (!all(given %in% known)) {
    unknown <- setdiff(given, known)[1]
    choices <- paste0("The options are ", paste0("`", known, "`", collapse = ", "), ".")
    abort("`", unknown, "` is not an option here. ", hint(unknown) %||% choices)
  }
}

#' The first value, unless it is `NULL`
#' @param value,default Any R objects.
#' @noRd
`%||%` <- function(value, default) {
  if (is.null(value)) default else value
}
