#' The variables of `y ~ x | z`, and the expressions that name them
#' @param formula A formula.
#' @param data A data frame, list, environment or `NULL`.
#' @param subset An expression for the rows to use, or `NULL`.
#' @noRd
formula_variables <- function(formula, data, subset) {
  if (length(formula) != 3) {
    abort("The formula must be `y ~ x` or `y ~ x | z`, not `", deparse1(formula), "`.")
  }
  if (is.matrix(data) || isS4(data)) {
    data <- as.data.frame(data)
  }
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    abort("`data` must be a data frame, not ", describe(data), ".")
  }
  right <- formula[[3]]
  labels <- if (is_call_to(right, "|")) list(right[[2]], formula[[2]], right[[3]]) else list(right, formula[[2]], NULL)
  evaluate <- function(expression) {
    tryCatch(eval(expression, data, environment(formula)), error = function(error) {
      abort("`", deparse1(expression), "` cannot be evaluated: ", conditionMessage(error))
    })
  }
  others <- lapply(setdiff(names(data), all.vars(formula)), as.name)
  rows <- evaluate(subset)
  side <- function(expression) {
    if (!is.null(expression)) formula_side(formula_terms(expression, others), evaluate, rows)
  }
  c(stats::setNames(lapply(labels, side), c("x", "y", "z")), list(labels = labels))
}

#' Whether an expression calls one of some functions
#' @param expression A symbol, call or value.
#' @param names A character vector.
#' @noRd
is_call_to <- function(expression, names) {
  is.call(expression) && is.name(expression[[1]]) && as.character(expression[[1]]) %in% names
}

#' Split one side of a formula at each `+`
#' @inheritParams is_call_to
#' @param others A list of the symbols that `.` stands for.
#' @noRd
formula_terms <- function(expression, others) {
  if (is_call_to(expression, c("+", "("))) {
    return(do.call(c, lapply(as.list(expression)[-1], formula_terms, others)))
  }
  if (is_call_to(expression, c("*", ":", "/", "^", "|", "%in%", "-")) && length(expression) == 3) {
    abort("`", deparse1(expression), "` is ambiguous in a formula. Join columns with `+`, and put arithmetic in `I()`.")
  }
  if (identical(expression, quote(.))) others else list(expression)
}

#' Evaluate one side's terms into a data frame
#' @param terms A list of expressions.
#' @param evaluate A function from an expression to its value.
#' @param rows A logical, numeric or character vector, or `NULL` for all.
#' @noRd
formula_side <- function(terms, evaluate, rows) {
  columns <- stats::setNames(lapply(terms, evaluate), vapply(terms, deparse1, ""))
  sizes <- vapply(columns, NROW, 0)
  if (length(unique(sizes)) != 1) {
    abort(
      "The terms of a formula must have the same length, not ", paste0(names(sizes), ": ", sizes, collapse = ", "), "."
    )
  }
  side <- structure(columns, class = "data.frame", row.names = seq_len(sizes[1]))
  if (is.null(rows)) {
    return(side)
  }
  fits <- if (is.logical(rows)) {
    length(rows) == sizes[1]
  } else {
    is.numeric(rows) && all(abs(rows) <= sizes[1], na.rm = TRUE)
  }
  if (!fits) {
    abort("`subset` must choose among ", counted(sizes[1], "row"), ", not be ", describe(rows), ".")
  }
  side[rows, , drop = FALSE]
}
