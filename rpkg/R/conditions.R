# Messages are pasted, never interpolated, so that users' text stays text.

#' Raise a classed error in the user's own call
#' @param ... Character vectors or numbers, pasted into the message.
#' @param kind A string: the suffix of the error's class.
#' @noRd
abort <- function(..., kind = "input") {
  class <- c(paste0("rankdep_error_", kind), "rankdep_error")
  stop(errorCondition(paste0(...), class = class, call = user_call()))
}

#' Raise a classed warning in the user's own call
#' @param ... Character vectors or numbers, pasted into the message.
#' @noRd
warn <- function(...) {
  warning(warningCondition(paste0(...), class = "rankdep_warning", call = user_call()))
}

#' Send a classed message
#' @param ... Character vectors or numbers, pasted into the message.
#' @noRd
inform <- function(...) {
  condition <- simpleMessage(paste0(..., "\n"))
  class(condition) <- c("rankdep_message", class(condition))
  message(condition)
}

#' The outermost call to a function of this package
#' @noRd
user_call <- function() {
  is_ours <- function(frame) identical(environment(sys.function(frame)), environment(user_call))
  sys.call(Position(is_ours, seq_len(sys.nframe())))
}

#' Describe a value for the "not ..." of a message
#' @param value Any R object.
#' @noRd
describe <- function(value) {
  if (is.null(value)) {
    "NULL"
  } else if (is.atomic(value) && length(value) == 1 && !is.object(value)) {
    if (is.character(value) && !is.na(value)) quoted(value) else format(value)
  } else if (is.atomic(value) && is.null(dim(value)) && !is.object(value)) {
    paste0("a vector of ", counted(length(value), paste(typeof(value), "value")))
  } else {
    paste0("an object of class <", class(value)[1], ">")
  }
}

#' Quote and list the first few of some values
#' @param values An atomic vector.
#' @param most A whole number: how many to show.
#' @noRd
quoted <- function(values, most = 3) {
  shown <- paste0("\"", utils::head(values, most), "\"", collapse = ", ")
  if (length(values) > most) paste0(shown, " and ", counted(length(values) - most), " more") else shown
}

#' A count with its noun
#' @param count A whole number.
#' @param noun A string that takes an "s" in the plural, or `NULL`.
#' @noRd
counted <- function(count, noun = NULL) {
  number <- formatC(count, format = "f", digits = 0, big.mark = ",")
  if (is.null(noun)) number else paste0(number, " ", noun, if (count != 1) "s")
}
