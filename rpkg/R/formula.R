#' The variables of `y ~ x | z`, and the expressions that name them
#' @param formula A formula.
#' @param data A data frame, list, environment or `NULL`.
#' @param subset An expression for the rows to use, or `NULL`.
#' @param subject An expression for each row's subject, or for the name of that column, or `NULL`.
#' @param frame An environment: the caller's.
#' @noRd
formula_variables <- function(formula, data, subset, subject, frame) {
  if (length(formula) != 3) {
    abort("The formula must be `y ~ x` or `y ~ x | z`, not `", deparse1(formula), "`.")
  }
  if (is.matrix(data) || isS4(data)) {
    check_exchangeable(list(data = data))
    data <- as.data.frame(true_values(data, "`data`"))
  }
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    abort("`data` must be a data frame, not ", describe(data), ".")
  }
  right <- formula[[3]]
  labels <- if (is_call_to(right, "|")) list(right[[2]], formula[[2]], right[[3]]) else list(right, formula[[2]], NULL)
  evaluate <- function(expression) {
    tryCatch(
      eval(expression, decoded_variables(expression, data, formula), environment(formula)),
      error = function(error) abort("`", deparse1(expression), "` cannot be evaluated: ", conditionMessage(error))
    )
  }
  ids <- tryCatch(eval(subject, data, frame), error = function(error) {
    abort("`subject` cannot be evaluated: ", conditionMessage(error))
  })
  if (is.character(ids) && length(ids) == 1) {
    subject <- as.name(ids)
    ids <- evaluate(subject)
  }
  others <- lapply(setdiff(names(data), c(all.vars(formula), all.vars(subject))), as.name)
  sides <- lapply(labels, function(expression) if (!is.null(expression)) formula_terms(expression, others))
  terms <- unique(do.call(c, sides))
  values <- stats::setNames(lapply(terms, evaluate), vapply(terms, deparse1, ""))
  values$`(subject)` <- if (!is.null(ids)) as_subject_numbers(ids)
  values <- formula_values(values, c(terms, if (!is.null(ids)) list(subject)), data)
  rows <- check_subset(evaluate(subset), values)
  side <- function(own) {
    if (length(own)) `rownames<-`(values[rows, match(vapply(own, deparse1, ""), names(values)), drop = FALSE], NULL)
  }
  about <- list(labels = labels, subject = unname(values[["(subject)"]][rows]))
  c(stats::setNames(lapply(sides, side), c("x", "y", "z")), about)
}

#' `data`, with the variables of `expression` made safe for arithmetic, which would read codes and bits as numbers
#' @inheritParams is_call_to
#' @inheritParams formula_variables
#' @noRd
decoded_variables <- function(expression, data, formula) {
  find <- function(name) if (name %in% names(data)) data[[name]] else get0(name, environment(formula))
  used <- sapply(all.vars(expression), find, simplify = FALSE)
  coded <- Filter(\(x) inherits(x, c("haven_labelled_spss", "integer64")), used)
  if (length(coded) == 0) {
    return(data)
  }
  decode <- function(x, name) {
    values <- true_values(x, paste0("`", name, "`"))
    if (inherits(x, "integer64")) values else `attributes<-`(values, attributes(x))
  }
  c(Map(decode, coded, names(coded)), as.list(data))
}

#' The terms' values as a data frame, with their samples lined up
#' @param values A named list of the terms' values.
#' @param terms A list of their expressions.
#' @inheritParams formula_variables
#' @noRd
formula_values <- function(values, terms, data) {
  check_exchangeable(values)
  if (is.data.frame(data)) {
    check_margins(data, "data")
  }
  sample_names <- function(value, term) {
    is_of_data <- is.data.frame(data) && any(all.vars(term) %in% names(data)) && NROW(value) == nrow(data)
    row_labels(value) %||% if (is_of_data) row_labels(data)
  }
  labels <- Map(sample_names, values, terms)
  # Subsetting may drop a class, so classes are read first.
  read <- function(value, name) {
    if (is_censored(value)) {
      return(value)
    }
    if (is.data.frame(value)) list2DF(c(split_columns(value, name))) else true_values(value, paste0("`", name, "`"))
  }
  values <- Map(read, values, names(values))
  for (name in names(Filter(function(value) !is.atomic(value) && !is.list(value) || is.null(value), values))) {
    abort("`", name, "` must hold numbers, dates or categories, not ", describe(values[[name]]), ".")
  }
  rows <- align_samples(Map(function(value, own) describe_rows(value, list(value), own), values, labels))
  take <- function(value, rows) if (length(dim(value)) == 2) value[rows, , drop = FALSE] else value[rows]
  moved <- vapply(rows, is.unsorted, NA)
  values[moved] <- Map(take, values[moved], rows[moved])
  structure(values, class = "data.frame", row.names = seq_along(rows[[1]]), is_reordered = any(moved))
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
  name <- if (is.call(expression)) sub(".*:", "", deparse1(expression[[1]])) else ""
  if (name %in% c("strata", "cluster", "frailty", "Error", "offset") || (name == "|" && is.numeric(expression[[2]]))) {
    abort(
      "`", deparse1(expression), "` would be tested as one more variable. Put strata and covariates after `|`, ",
      "and give subjects as `subject`."
    )
  }
  if (is_call_to(expression, c("*", ":", "/", "^", "|", "%in%", "-")) && length(expression) == 3) {
    abort("`", deparse1(expression), "` is ambiguous in a formula. Join columns with `+`, and put arithmetic in `I()`.")
  }
  if (identical(expression, quote(.))) others else list(expression)
}

#' Check which rows a formula's test is to use
#' @param rows A logical or numeric vector, or `NULL` for all.
#' @param values A data frame from [formula_values()].
#' @noRd
check_subset <- function(rows, values) {
  n <- nrow(values)
  if (is.null(rows)) {
    return(seq_len(n))
  }
  if (attr(values, "is_reordered")) {
    abort("The terms name their samples in different orders, so `subset` cannot be placed. Put them in one order.")
  }
  if (!(if (is.logical(rows)) length(rows) == n else is.numeric(rows) && all(abs(rows) <= n, na.rm = TRUE))) {
    abort("`subset` must choose among ", counted(n, "row"), ", not be ", describe(rows), ".")
  }
  rows
}
