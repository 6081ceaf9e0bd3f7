#' Gather a screen's inputs and line up their samples
#'
#' @param inputs A named list of what the user gave: `x` first, then any of `w`, `y` and `z`.
#' @param options A list that may hold `features` and `assay`.
#' @param y_label A string: the name of a vector `y`.
#' @return A list of `features` (from [as_features()], by name, without `z`), their `rows` in a common
#'   order, and `z` as a variable on those rows. Samples without `z` or a single `y` are left out.
#' @noRd
as_study <- function(inputs, options, y_label = "y") {
  if (is.null(inputs$x)) {
    abort("`x` must be a matrix, data frame or container of features, not NULL.")
  }
  inputs <- Filter(Negate(is.null), inputs)
  in_rows <- features_in_rows(options[["features"]] %||% "columns")
  assays <- rep_len(as.list(options[["assay"]] %||% list(NULL)), 2)
  features <- list(x = as_features(inputs$x, "x", in_rows[1], assays[[1]]))
  for (name in names(inputs)[-1]) {
    features[[name]] <- from_sheet(inputs[[name]], name, features$x) %||%
      as_features(inputs[[name]], name, name != "z" && in_rows[2], assays[[2]], if (name == "y") y_label else name)
  }
  for (name in names(features)[vapply(features, function(own) own$count == 0, NA)]) {
    abort("`", name, "` has no features.")
  }
  rows <- align_samples(features)
  is_needed <- names(features) == "z" | (names(features) == "y" & identical(features$y$count, 1L))
  needed <- Map(function(own, rows) read_columns(own, seq_len(own$count), rows), features[is_needed], rows[is_needed])
  incomplete <- if (length(needed)) incomplete_rows(needed)
  if (!is.null(incomplete)) {
    rows <- lapply(rows, `[`, !incomplete)
    needed <- lapply(needed, take_rows, !incomplete)
  }
  kept <- names(features) != "z"
  list(features = features[kept], rows = rows[kept], z = if (length(rows$x) > 1) needed$z)
}

#' Check `features`, and say for `x` and for the other matrices whether features are in rows
#' @param features What the user gave as `features`.
#' @noRd
features_in_rows <- function(features) {
  layouts <- if (is.character(features) && length(features) == 2) as.list(features) else list(features, features)
  vapply(layouts, check_choice, "", "features", c("columns", "rows")) == "rows"
}

#' The columns of a container's sample sheet that `value` names, as features, or `NULL`
#' @param value What the user gave as `y` or `z`.
#' @param name A string: the argument's name.
#' @param x A list from [as_features()].
#' @noRd
from_sheet <- function(value, name, x) {
  if (is.null(x$sheet) || !is.character(value) || !is.null(dim(value))) {
    return(NULL)
  }
  unknown <- setdiff(value, names(x$sheet))
  if (length(unknown) && length(value) == x$samples) {
    return(NULL)
  }
  if (length(unknown)) {
    abort(
      "`", name, "` names ", quoted(unknown), ", which the sample sheet lacks. It has ", quoted(names(x$sheet), 20), "."
    )
  }
  column_features(as_columns(x$sheet[value], name), value, NULL)
}

#' For each input, its rows in the order of the first's samples
#' @param features A named list of lists from [as_features()].
#' @noRd
align_samples <- function(features) {
  reference <- Position(function(own) !is.null(own$sample_names), features, nomatch = 1)
  align <- function(name) {
    check_sample_count(features[[name]], name, features$x)
    labels <- c(names(features)[reference], name)
    order <- match_samples(features[[reference]]$sample_names, features[[name]]$sample_names, labels)
    order %||% seq_len(features$x$samples)
  }
  sapply(names(features), align, simplify = FALSE)
}

#' Refuse an input whose number of samples is not that of `x`
#' @param own,x Lists from [as_features()].
#' @param name A string: the name of `own`.
#' @noRd
check_sample_count <- function(own, name, x) {
  if (own$samples == x$samples) {
    return()
  }
  layout <- function(features, turned) if (features$in_rows != turned) "\"rows\"" else "\"columns\""
  hint <- if (x$count == own$samples && is.null(x$sheet)) {
    paste0(" If `x` is the other way round, set `features = ", layout(x, TRUE), "`.")
  } else if (own$count == x$samples && name != "z") {
    paste0(
      " If `", name, "` is the other way round, set `features = c(", layout(x, FALSE), ", ", layout(own, TRUE), ")`."
    )
  } else if (own$samples == 0 || x$samples == 0) {
    " If it was read from a file, check the file's header and `sep`."
  } else if (any(as_read(own$sample_names) %in% as_read(x$sample_names))) {
    sides <- list(own$sample_names, x$sample_names)[order(c(own$samples, x$samples))]
    extra <- sides[[2]][!as_read(sides[[2]]) %in% as_read(sides[[1]]) | duplicated(as_read(sides[[2]]))]
    paste0(" Only `", if (own$samples > x$samples) name else "x", "` has ", quoted(extra), ".")
  }
  abort("`", name, "` has ", counted(own$samples, "sample"), ", but `x` has ", counted(x$samples), ".", hint)
}

#' Sample names as they compare after `read.csv()`, which turns "01-a" into "X01.a", and "007" into "7"
#' @param names A character vector, or `NULL`.
#' @noRd
as_read <- function(names) {
  sub("^X?0*(?=[0-9])", "", make.names(trimws(names)), perl = TRUE)
}

#' The order that matches one set of sample names to another, or `NULL` to go by position
#' @param wanted,own Character vectors of equal length, or `NULL`.
#' @param labels Two strings: whose names they are.
#' @noRd
match_samples <- function(wanted, own, labels) {
  if (is.null(wanted) || is.null(own) || identical(wanted, own)) {
    return(NULL)
  }
  keys <- if (setequal(wanted, own)) list(wanted, own) else lapply(list(wanted, own), as_read)
  order <- match(keys[[1]], keys[[2]])
  if (all(is.na(order)) || identical(keys[[1]], keys[[2]])) {
    return(NULL)
  }
  between <- paste0("`", labels[1], "` and `", labels[2], "`")
  if (anyNA(order)) {
    abort(
      "The sample names of ", between, " overlap only in part: `", labels[2], "` lacks ", quoted(wanted[is.na(order)]),
      ". Keep the samples they share, or remove the names to match by position."
    )
  }
  if (anyDuplicated(order)) {
    abort(
      "The samples of ", between, " cannot be matched by name, because ", quoted(wanted[anyDuplicated(order)]),
      " is repeated."
    )
  }
  inform("The samples of ", between, " are in different orders, and were matched by name.")
  order
}

#' A function that loads a study into the engine's runner
#' @param study A list from [as_study()].
#' @param settings A list of the `measure` and, for tests, the `null` options.
#' @param action A string: the action that creates the engine's screen.
#' @noRd
study_loader <- function(study, settings, action = "new_screen") {
  # Forced, so that a worker is sent these and not the caller's frame.
  list(study, settings, action)
  function(act) {
    act(action, c(list(samples = length(study$rows$x), z = study$z), settings))
    for (side in names(study$features)) {
      add_features(act, side, study$features[[side]], study$rows[[side]])
    }
  }
}
