#' Gather a screen's inputs and line up their samples
#'
#' @param inputs A named list of what the user gave: `x` first, then any of `w`, `y` and `z`.
#' @param options A list that may hold `features`, `assay` and `depth`.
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
  rows <- align_samples(with_turns(features, in_rows))
  is_needed <- names(features) == "z" | (names(features) == "y" & identical(features$y$count, 1L))
  needed <- Map(function(own, rows) read_columns(own, seq_len(own$count), rows), features[is_needed], rows[is_needed])
  incomplete <- if (length(needed)) incomplete_rows(needed)
  if (!is.null(incomplete)) {
    rows <- lapply(rows, `[`, !incomplete)
    needed <- lapply(needed, take_rows, !incomplete)
  }
  kept <- names(features) != "z"
  study <- list(features = features[kept], rows = rows[kept], z = if (length(rows$x) > 1) needed$z)
  check_depth(study, options[["depth"]])
  study
}

#' Say for each table how `features` would turn it round
#' @param features A named list of lists from [as_features()].
#' @param in_rows Two flags from [features_in_rows()].
#' @noRd
with_turns <- function(features, in_rows) {
  layout <- function(in_rows) if (in_rows) "\"rows\"" else "\"columns\""
  for (name in names(features)[vapply(features, function(own) !is.null(own$argument) && is.null(own$sheet), NA)]) {
    features[[name]]$turn <- switch(name,
      x = paste0("set `features = ", layout(!in_rows[1]), "`"),
      z = "transpose it with `t()`",
      paste0("set `features = c(", layout(in_rows[1]), ", ", layout(!in_rows[2]), ")`")
    )
  }
  features
}

#' Check `features`, and say for `x` and for the other matrices whether features are in rows
#' @param features What the user gave as `features`.
#' @noRd
features_in_rows <- function(features) {
  layouts <- if (is.character(features) && length(features) == 2) as.list(features) else list(features, features)
  vapply(layouts, check_choice, "", "features", c("columns", "rows")) == "rows"
}

#' What the engine needs to know of a study before it reads any feature
#' @param study A list from [as_study()].
#' @noRd
study_arguments <- function(study) {
  list(samples = length(study$rows$x), counts = lapply(study$features, `[[`, "count"), z = study$z)
}

#' Run one of the engine's tasks that reads a study's features
#' @inheritParams study_arguments
#' @inheritParams run_engine
#' @noRd
run_on_features <- function(task, arguments, study, threads, label = NULL) {
  scratch <- tempfile("rankdep")
  on.exit(unlink(scratch, recursive = TRUE))
  sides <- names(study$features)
  readers <- Map(feature_reader, study$features, study$rows[sides], file.path(scratch, sides))
  run_engine(task, arguments, threads, readers = readers, label = label)
}
