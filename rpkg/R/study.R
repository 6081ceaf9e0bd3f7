#' Gather a screen's inputs, line up their samples, and add `readers` that last until the caller returns
#' @inheritParams gather_study
#' @noRd
as_study <- function(inputs, options, y_label = "y", takes_censored = FALSE) {
  with_readers(gather_study(inputs, options, y_label, takes_censored), parent.frame(), options[["threads"]])
}

#' The same without readers, which may copy a sparse matrix
#'
#' @param inputs A named list of what the user gave: `x` first, then any of `w`, `y`, `groups`, `z` and `subject`.
#' @param options A list that may hold `features`, `assay` and `depth`.
#' @param y_label A string: the name of a vector `y`.
#' @param takes_censored A flag: whether `y` may be a `Surv`.
#' @return A list of `features` (from [as_features()], by name), their `rows` in a common order, and on those
#'   rows `z`, `groups`, `subject`, a censored `y` as `survival`, and the `sizes` that `depth` gave.
#'   Samples that lack one of those, or a single `y`, are left out.
#' @noRd
gather_study <- function(inputs, options, y_label = "y", takes_censored = FALSE) {
  features <- study_features(inputs, options, y_label, takes_censored = takes_censored)
  is_file <- vapply(features, function(own) inherits(own$data, "genotype_file"), NA)
  align <- if (any(is_file)) shared_samples else align_samples
  study <- line_up(features, align(stats::setNames(features, sub("survival", "y", names(features)))))
  study$options <- list(features = options[["features"]], assay = options[["assay"]])
  study
}

#' A study of the samples that have all that every test needs
#' @param features A named list of lists from [as_features()].
#' @param rows A list from [align_samples()], in the same order.
#' @noRd
line_up <- function(features, rows) {
  names(rows) <- names(features)
  is_given <- names(features) %in% c("z", "groups", "depth", "subject", "survival")
  is_needed <- is_given | (names(features) == "y" & identical(features$y$count, 1L))
  needed <- Map(function(own, rows) read_columns(own, seq_len(own$count), rows), features[is_needed], rows[is_needed])
  incomplete <- if (length(needed)) incomplete_rows(needed)
  if (!is.null(incomplete)) {
    rows <- lapply(rows, `[`, !incomplete)
    needed <- lapply(needed, take_rows, !incomplete)
  }
  if (is.integer(needed$depth[[1]])) {
    abort("`depth` must hold numbers, not categories.")
  }
  list(
    features = features[!is_given], rows = rows[!is_given], z = if (length(rows[[1]]) > 1) needed$z,
    groups = if (!is.null(needed$groups)) group_codes(needed$groups), sizes = needed$depth[[1]],
    subject = subject_codes(needed$subject), survival = needed$survival, outcome = features$survival$label,
    has_two_groups = length(unique(needed$y[[1]])) == 2
  )
}

#' Each input as features, and `depth` too if it gives numbers
#' @param x_name A string: what the user calls `x`.
#' @inheritParams gather_study
#' @noRd
study_features <- function(inputs, options, y_label = "y", x_name = "x", takes_censored = FALSE) {
  if (is.null(inputs$x)) {
    abort("`", x_name, "` must be a matrix, data frame or container of features, not NULL.")
  }
  layout <- feature_layout(options)
  features <- list(x = as_features(inputs$x, x_name, layout$in_rows[1], layout$assays[[1]]))
  inputs$depth <- if (gives_depths(options[["depth"]], !is.null(features$x$sheet))) options[["depth"]]
  if (is.character(inputs$y) && length(inputs$y) == 1 && is_censored(features$x$sheet[[inputs$y]])) {
    y_label <- inputs$y
    inputs$y <- `rownames<-`(features$x$sheet[[y_label]], NULL)
  }
  if (takes_censored && is_censored(inputs$y)) {
    features$survival <- c(as_features(censored_values(inputs$y), "y"), label = y_label)
    inputs$y <- NULL
  }
  for (name in names(Filter(Negate(is.null), inputs))[-1]) {
    prepare <- switch(name,
      groups = as_group_labels,
      subject = as_subject_numbers,
      identity
    )
    label <- if (name == "y") y_label else name
    in_rows <- name %in% c("y", "w") && layout$in_rows[2]
    features[[name]] <- from_sheet(inputs[[name]], name, features$x, prepare) %||%
      as_features(prepare(inputs[[name]]), name, in_rows, layout$assays[[2]], label)
  }
  for (name in names(features)[vapply(features, function(own) own$count == 0, NA)]) {
    abort("`", if (name == "x") x_name else name, "` has no features.")
  }
  with_turns(features, layout$in_rows)
}

#' Add a study's `readers`, whose temporary files go when a function returns
#' @inheritParams study_arguments
#' @inheritParams run_engine
#' @param frame An environment: that function's.
#' @noRd
with_readers <- function(study, frame, threads) {
  scratch <- tempfile("rankdep")
  do.call(on.exit, list(call("unlink", scratch, recursive = TRUE), add = TRUE), envir = frame)
  folders <- file.path(scratch, names(study$features))
  study$readers <- Map(feature_reader, study$features, study$rows, folders, MoreArgs = list(threads = threads))
  study
}

#' Say for each table how `features` would turn it round
#' @param features A named list of lists from [as_features()].
#' @param in_rows Two flags from [feature_layout()].
#' @noRd
with_turns <- function(features, in_rows) {
  layout <- function(in_rows) if (in_rows) "\"rows\"" else "\"columns\""
  for (name in names(features)[vapply(features, function(own) !is.null(own$argument) && is.null(own$sheet), NA)]) {
    features[[name]]$turn <- switch(name,
      x = paste0("set `features = ", layout(!in_rows[1]), "`"),
      z = ,
      groups = ,
      survival = ,
      depth = "transpose it with `t()`",
      paste0("set `features = c(", layout(in_rows[1]), ", ", layout(!in_rows[2]), ")`")
    )
  }
  features
}

#' For `x` and for the other matrices, whether features are `in_rows`, and which of a container's `assays` to take
#' @param options A list that may hold `features` and `assay`.
#' @noRd
feature_layout <- function(options) {
  features <- options[["features"]] %||% "columns"
  sides <- if (is.character(features) && length(features) == 2) as.list(features) else list(features, features)
  list(
    in_rows = vapply(sides, check_choice, "", "features", c("columns", "rows")) == "rows",
    assays = rep_len(as.list(options[["assay"]] %||% list(NULL)), 2)
  )
}

#' A study's `y` as a variable, which must have one column
#' @inheritParams study_arguments
#' @noRd
only_phenotype <- function(study) {
  if (study$features$y$count != 1) {
    abort("`y` must be one phenotype, not ", counted(study$features$y$count, "column"), ".")
  }
  read_columns(study$features$y, 1L, study$rows$y)
}

#' What the engine needs to know of a study before it reads any feature
#' @param study A list from [as_study()].
#' @noRd
study_arguments <- function(study) {
  list(
    samples = length(study$rows$x), counts = lapply(study$features, `[[`, "count"), z = study$z,
    are_sparse = lapply(study$features, is_stored_sparse), depths = lapply(study$depths, `[[`, "survey"),
    subjects = study[["subjects"]]$survey, survival = study$survival
  )
}

#' Run one of the engine's tasks that reads a study's features
#' @inheritParams study_arguments
#' @inheritParams run_engine
#' @noRd
run_on_features <- function(task, arguments, study, threads, label = NULL) {
  run_engine(task, arguments, threads, readers = study$readers, label = label)
}
