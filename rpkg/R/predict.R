#' @rdname rdc_fit
#' @export
predict.rdc_fit <- function(object, x = NULL, y = NULL, ..., threads = NULL) {
  check_option_names(list(...), character(), function(name) "New data go in `x` and `y`.")
  given <- Filter(Negate(is.null), list(x = x, y = y))
  if (length(given) == 0) {
    abort("`x` or `y` must be given: the model does not keep its training data.")
  }
  predict_side <- function(data, side) {
    templates <- trained_columns(object, side)
    columns <- matching_columns(data, side, templates)
    scores <- side_scores(object, side, Map(as_trained, columns, templates, names(columns)), threads)
    is_unseen <- is.na(scores[, 1]) & !Reduce(`|`, lapply(columns, is_blank))
    if (any(is_unseen)) {
      rows <- counted(sum(is_unseen), "row")
      warn("The scores of `", side, "` are NA in ", rows, " with categories that the fit never saw.")
    }
    rownames(scores) <- row_labels(data)
    scores
  }
  Map(predict_side, given, names(given))
}

#' One side's templates, each with the distinct `values` that a numeric column had
#' @param fit A result of [rdc_fit()].
#' @inheritParams side_scores
#' @noRd
trained_columns <- function(fit, side) {
  templates <- fit$columns[[side]]
  is_numeric <- vapply(templates, function(template) is.null(template$labels), NA)
  templates[is_numeric] <- Map(c, templates[is_numeric], fit$transforms[[side]]$margins)
  # Stored format 1 has no units, but the points of a single column show whether it held dates.
  points <- fit$points[[side]]$values
  if (is.null(templates[[1]]$unit) && inherits(points, c("Date", "POSIXct"))) {
    templates[[1]]$unit <- unit_of(points)
  }
  templates
}

#' Split new data into the training data's columns, each named by its place for messages
#'
#' The checks of [as_variable()] do not suit new data, where a few rows may all differ in category.
#' @param data What the user gave to `predict()`.
#' @param templates A list from [column_templates()].
#' @inheritParams side_scores
#' @noRd
matching_columns <- function(data, side, templates) {
  wanted <- if (!is.null(names(templates))) as_utf8(names(templates))
  is_by_name <- !is.null(wanted) && !anyDuplicated(wanted) && all(nzchar(wanted))
  # Other columns may be of any class.
  if (is.data.frame(data) && is_by_name && all(wanted %in% as_utf8(names(data)))) {
    data <- list2DF(as.list(data)[as_utf8(names(data)) %in% wanted])
  }
  columns <- split_columns(data, side)
  if (!is.null(names(columns)) && is_by_name) {
    names(columns) <- as_utf8(names(columns))
    if (!all(wanted %in% names(columns))) {
      abort("`", side, "` lacks ", quoted(setdiff(wanted, names(columns))), ", which the model was fitted on.")
    }
    repeated <- intersect(names(columns)[duplicated(names(columns))], wanted)
    if (length(repeated)) {
      abort("`", side, "` has several columns named ", quoted(repeated), ".")
    }
    columns <- columns[match(wanted, names(columns))]
  }
  if (length(columns) != length(templates)) {
    abort(
      "`", side, "` has ", counted(length(columns), "column"), ", but the model was fitted on ", length(templates), ".",
      if (length(dim(data)) < 2) " To keep one row a matrix, subset with `drop = FALSE`."
    )
  }
  labels <- if (is.null(wanted)) seq_along(columns) else paste0("\"", wanted, "\"")
  stats::setNames(columns, paste0("Column ", labels, " of `", side, "`"))
}

#' One column of new data, in the training data's codes. A category that they lacked is `NA`.
#' @param column A vector or factor.
#' @param template One element from [column_templates()].
#' @param place A string that names the column at the start of a sentence.
#' @noRd
as_trained <- function(column, template, place) {
  is_categorical <- !is.null(template$labels) || !is.null(template$levels)
  if (length(dim(column)) > 1 || (is_text(column) != is_categorical && !all(is.na(column)))) {
    kind <- if (is_categorical) "categories" else "numbers"
    abort(place, " must hold ", kind, ", as in the fit, not ", describe(column), ".")
  }
  if (is_text(column)) {
    found <- match(trimmed_labels(as.character(column)), trimmed_labels(template$labels %||% template$levels))
    return(if (is.null(template$labels)) as.double(found) else found)
  }
  if (!is.null(template$labels)) {
    return(rep(NA_integer_, length(column)))
  }
  values <- as_column(in_unit(column, template$unit, place), place)
  had_genotypes <- all(template$values %in% 0:2) && length(template$values) > 2
  codes <- if (had_genotypes) values[which(values %in% c(9, 99) | values < 0 & values == round(values))]
  if (length(codes)) {
    abort(place, " has the value ", codes[1], " where the fit had genotypes, which may mean missing. Make it `NA`.")
  }
  values
}

#' What a column's numbers count, as a string
#' @inheritParams as_trained
#' @noRd
unit_of <- function(column) {
  if (inherits(column, "difftime")) {
    paste("<difftime> in", units(column))
  } else if (inherits(column, "units")) {
    unit <- attr(column, "units")
    paste("<units> in", paste(c(paste(unit$numerator, collapse = "*"), unit$denominator), collapse = "/"))
  } else {
    known <- intersect(c("Date", "POSIXt", "ITime", "Duration", "Period", "yearmon", "yearqtr"), .class2(column))
    if (length(known)) paste0("<", sub("POSIXt", "POSIXct", known[1]), ">") else "plain numbers"
  }
}

#' A column of new numbers in the training data's unit
#' @param unit A string from [unit_of()], or `NULL` if it is not known.
#' @inheritParams as_trained
#' @noRd
in_unit <- function(column, unit, place) {
  if (is.null(unit) || unit_of(column) == unit || all(is.na(column))) {
    return(column)
  }
  if (inherits(column, "difftime") && startsWith(unit, "<difftime>")) {
    return(as.double(as.difftime(as.double(unclass(column)), units = units(column)), units = sub(".* ", "", unit)))
  }
  abort(place, " must hold ", unit, ", as in the fit, not ", unit_of(column), ". Convert it first.")
}

#' Which values are missing
#' @inheritParams as_trained
#' @noRd
is_blank <- function(column) {
  if (is_text(column)) is_missing_label(trimmed_labels(as.character(column))) else is.na(column)
}
