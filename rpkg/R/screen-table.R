#' Assemble a screen's result
#'
#' The attribute `about` holds the settings and counts, the `shapes` of the hits, and data for plots.
#' @param found A list from the engine.
#' @param study A list from [as_study()].
#' @param about A list of the screen's settings and counts.
#' @noRd
screen_table <- function(found, study, about) {
  rows <- marked_as_tested(found$rows)
  rows$resolution <- if (about$method == "multiscale") rows$resolution
  sides <- list(x = "x", y = if (is.null(study$features$y)) "x" else "y")
  about <- with_plot_data(about, rows, study, sides)
  if (identical(study$features$y$count, 1L)) {
    rows <- append_skipped(rows, found$skipped, about)
  } else {
    inform_skipped(about$skipped)
  }
  new_dep_screen(name_rows(rows, lapply(sides, function(side) study$features[[side]])), about)
}

#' Mark the engine's rows as tested
#' @inheritParams new_dep_screen
#' @noRd
marked_as_tested <- function(rows) {
  rows$status <- rep("ok", length(rows$x))
  rows
}

#' A screen's settings and counts
#' @inheritParams screen_table
#' @param settings A list of the `measure` and the `null` options.
#' @param selection A list from [selection_options()].
#' @param scheme A list from [scheme_of()].
#' @noRd
about_screen <- function(found, settings, selection, scheme, study) {
  depth <- about_depth(study)
  c(
    list(method = settings$measure$method, parameter = measure_parameters(settings$measure)),
    selection,
    settings$null[c("B", "tail", "p_min")],
    list(scheme = scheme$name, strata = scheme$strata, exact = scheme$exact && is.null(depth)),
    if (!is.null(scheme$subjects)) scheme["subjects"],
    if (!is.null(study$survival)) list(events = event_count(study)),
    if (!is.null(depth)) list(depth = depth),
    list(tests = found$tests, skipped = found$untestable, least_p = found$least_p)
  )
}

#' Give a list of columns the class and the attribute of a screen
#' @param rows A named list of columns.
#' @inheritParams screen_table
#' @noRd
new_dep_screen <- function(rows, about) {
  # By these, the methods tell which rows a subset has kept. They share the columns' memory.
  about$returned <- rows[c("statistic", "p.value")]
  structure(list2DF(rows), class = c("dep_screen", "data.frame"), about = about)
}

#' Say how many pairs could not be tested, if any
#' @param count A whole number.
#' @noRd
inform_skipped <- function(count) {
  if (count > 0) {
    inform(counted(count, "pair"), " could not be tested: a feature is constant, or too few samples have both.")
  }
}

#' Add rows for the features that could not be tested, where `max_p` and `top` leave room
#' @inheritParams new_dep_screen
#' @param skipped A list of their `x`, `n` and `reason`.
#' @noRd
append_skipped <- function(rows, skipped, about) {
  room <- if (about$max_p < 1) 0 else about$top - length(rows$x)
  skipped <- lapply(skipped, `[`, seq_len(min(length(skipped$x), room)))
  skipped$y <- rep(1L, length(skipped$x))
  skipped$status <- replace(skipped$reason, skipped$n == 0, "all missing")
  Map(function(column, name) c(column, skipped[[name]] %||% rep(NA, length(skipped$x))), rows, names(rows))
}

# The methods tell kinds of screen apart by these, so annotation must never pass for them.
optional_columns <- c(
  "w", "r.squared", "spearman", "resolution", "auc", "difference", "log2fc", "pct.in", "pct.out", "hazard.ratio",
  "x.index", "y.index", "w.index"
)

#' Replace feature indices by names, and add what else identifies the features
#' @inheritParams new_dep_screen
#' @param features A list of lists from [as_features()], named by the columns that index them.
#' @noRd
name_rows <- function(rows, features) {
  is_ambiguous <- function(own) anyDuplicated(own$names) > 0 || anyNA(own$names) || !all(nzchar(own$names))
  indices <- rows[names(features)]
  rows[names(features)] <- Map(feature_names, features, indices)
  if (any(vapply(features, is_ambiguous, NA))) {
    rows[paste0(names(features), ".index")] <- indices
  }
  annotated <- Filter(function(own) length(own$annotation) > 0, features)
  for (side in names(annotated)) {
    notes <- lapply(annotated[[side]]$annotation, `[`, indices[[side]])
    taken <- union(names(rows), optional_columns)
    needs_prefix <- length(annotated) > 1 | names(notes) %in% taken
    wanted <- ifelse(needs_prefix, paste0(side, ".", names(notes)), names(notes))
    rows <- c(rows, stats::setNames(notes, make.unique(c(taken, wanted))[-seq_along(taken)]))
  }
  rows
}

#' Some features of one side as a list of columns. A file or sparse matrix is read through the screen's own copy.
#' @inheritParams screen_table
#' @param side A string.
#' @param which An integer vector, in any order.
#' @noRd
read_again <- function(study, side, which) {
  features <- study$features[[side]]
  if (is.null(study$readers) || (is.null(features$chunk) && !is_stored_sparse(features))) {
    return(read_columns(features, which, study$rows[[side]], TRUE))
  }
  distinct <- sort(unique(which))
  block_columns(study$readers[[side]](distinct))[match(which, distinct)]
}
