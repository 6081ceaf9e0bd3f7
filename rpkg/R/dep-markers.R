#' Find the markers of each group
#'
#' Tests every feature in each group against all other samples, and says how
#' large each difference is. Counts and normalised counts are adjusted for sequencing [depth].
#'
#' The test finds shifts, and also differences in spread or in the share of zeros.
#' For finer patterns in one group, use [dep_screen()]. The test treats the samples
#' as independent, unless their donors are given as `subject` (see [subjects]).
#' Clusters that were made from the same genes differ by construction, so their
#' p-values rank the markers but do not show that the clusters are real.
#'
#' `auc`, `log2fc`, `pct.in` and `pct.out` describe the data as a plot would show them: counts are divided by their
#' sample's depth unless they were scaled already, and nothing is adjusted for `z`. `spearman` is adjusted for both, so
#' it has the direction of the test.
#'
#' @inheritParams dep_screen
#' @param x The features, in any form that [dep_screen()] takes. A matrix may have them in rows or in
#'   columns: the length of `groups` tells which, unless it is square.
#' @param groups A vector or factor of each sample's group, or the name of such a column in the sample sheet.
#'   Whole numbers are labels. Samples without a group are left out.
#' @param ... Options, by exact name: `method`, and those of [dep_screen()].
#' @param top A whole number: return at most this many rows for each group.
#' @return A data frame of class `dep_screen`, as from [dep_screen()], in which `y` is the group. The
#'   adjustment is over the tests of all groups. P-values end at 1e-300, and rows that reach it are in
#'   order of `estimate`. These columns are added:
#'   * `auc`: the chance that a sample of the group has more than one of the rest, with ties as a half.
#'   * `log2fc`: the binary logarithm of the ratio of the two means, on the scale of counts. Half a read
#'     in the smaller of the two sets is added to both. Values that are not counts are taken to be logarithms if
#'     some are negative or the largest is between 1 and 40. For those it is the difference of the means, which
#'     is a log2 fold change only if they are log2 values.
#'   * `pct.in`, `pct.out`: the percentages of the group and of the rest that are above zero.
#' @seealso `vignette("single-cell")`
#' @examples
#' cells <- blood_cells$cells
#' markers <- dep_markers(blood_cells$counts, cells$type, depth = cells$depth, top = 1)
#' plot(markers, "dots")
#' markers[c("x", "y", "auc", "log2fc", "pct.in", "pct.out", "adj.p.value")]
#' @export
dep_markers <- function(x, groups, z = NULL, ..., adjust = "BH", max_p = 1, top = Inf) {
  options <- list(...)
  if (missing(groups) || is.null(groups)) {
    abort("`groups` must be given.")
  }
  check_exchangeable(list(x = x, groups = groups, z = z))
  if (is.null(options[["features"]]) && length(dim(x)) == 2 && NROW(groups) == ncol(x) && ncol(x) != nrow(x)) {
    options$features <- c("rows", "columns")
  }
  study <- as_study(list(x = x, groups = groups, z = z, subject = options[["subject"]]), options)
  study <- with_subjects(with_depth(study, options), options)
  # Fold changes need the values' scale, which a survey finds even where there is no depth.
  study$depths$x <- study$depths$x %||% study$without_depth$x %||%
    survey_depth(study, "x", "never", options[["threads"]])
  scheme <- scheme_of(study$given, options[["method"]] %||% "auto", options)
  scheme <- study_scheme(scheme, study[["subjects"]]$scheme$name, study)
  measure <- measure_options(scheme$method, options, c("method", "subject", screen_option_names))
  selection <- c(selection_options(adjust, max_p, top), by_group = TRUE)
  settings <- list(measure = draw_weights(measure))
  settings$null <- null_options(options)
  codes <- study$groups[[1]]
  found <- run_screen(c(settings, list(selection = selection, groups = codes)), study, options)

  if (found$tests == 0) {
    check_subjects_in_z(list(groups = study$groups), study)
  }
  warn_of_untested_groups(found, study)
  if (found$has_logarithms) {
    inform("`x` seems to hold logarithms, so `log2fc` is the difference of its means. See ?dep_markers.")
  }
  labels <- attr(codes, "labels")
  study$features$y <- column_features(rep(study$groups, length(labels)), labels, NULL)
  study$rows$y <- seq_along(codes)
  about <- about_screen(found, settings, selection, scheme, study)
  about$most_in_a_group <- max(tabulate(found$rows$y))
  screen <- screen_table(found, study, about)
  warn_if_too_coarse(screen, about)
  screen
}

#' Name the groups that were not tested, as they share no subject or stratum with another
#' @inheritParams screen_table
#' @noRd
warn_of_untested_groups <- function(found, study) {
  if (found$untestable < study$features$x$count) {
    return()
  }
  codes <- study$groups[[1]]
  labels <- attr(codes, "labels")
  is_within <- identical(study[["subjects"]]$scheme$name, "within subjects")
  blocks <- c(if (is_within) list(study[["subject"]]), Filter(has_repeats, study$z))
  absent <- setdiff(seq_along(labels), found$rows$y)
  is_apart <- function(group, block) is_fixed_within(codes == group, block)
  for (place in seq_along(blocks)) {
    apart <- Filter(function(group) is_apart(group, blocks[[place]]), absent)
    absent <- setdiff(absent, apart)
    if (length(apart)) {
      cause <- if (is_within && place == 1) {
        "in a `subject` with other groups. To compare its subjects with the rest, give `groups` as that group or not."
      } else {
        "in a level of `z` with other groups, so its effect cannot be told from that of `z`."
      }
      warn("No markers were sought for ", quoted(labels[apart]), ". Such a group is never ", cause)
    }
  }
}

#' Groups as categories, whatever their type
#' @param groups What the user gave as `groups`.
#' @noRd
as_group_labels <- function(groups) {
  groups <- identifier_values(groups, "groups")
  if (is.double(groups) && !is.object(groups) && any(groups != round(groups), na.rm = TRUE)) {
    abort("`groups` must be labels or whole numbers. For a numeric phenotype, use `dep_screen()`.")
  }
  # Text is checked for slips of spelling later, unless it only numbers the groups.
  labels <- if (is.character(groups)) trimmed_labels(unique(groups))
  is_numbered <- all(grepl("^-?[0-9]+$", labels) | is_missing_label(labels))
  if (is_numbered) factor(replace(groups, is.na(groups), NA), ordered = FALSE) else groups
}

#' Number the groups that a study's samples have
#' @param groups A list of columns on those samples.
#' @noRd
group_codes <- function(groups) {
  if (length(groups) != 1) {
    abort("`groups` must be one column, not ", length(groups), ". To combine several, use `interaction()`.")
  }
  present <- sort(unique(groups[[1]]))
  if (length(present) < 2) {
    abort("`groups` must have at least 2 groups, not ", length(present), ".")
  }
  list(structure(match(groups[[1]], present), labels = attr(groups[[1]], "labels")[present]))
}
