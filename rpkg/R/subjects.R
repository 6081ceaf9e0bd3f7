#' Several samples from each subject
#'
#' Visits of one patient, and cells of one donor, are more alike than those of different ones. A test that
#' ignores this finds differences between any two groups. Give each sample's subject as the option `subject`
#' of [dep_test()], [dep_screen()] or [dep_markers()]: a vector or factor of identifiers, which may be numbers, or
#' the name of such a column in the sample sheet or a formula's `data`. The result's `scheme` says which of
#' two tests was done, and `subjects` how many there were.
#'
#' @section Between subjects:
#' If `y` (or `x`) is fixed within each subject, as a diagnosis is, whole subjects are permuted. Each subject counts
#' once, by averages over its samples' ranks, and counts for less if those are imprecise. The test finds a shift,
#' and also a change in spread alone. With few subjects all their arrangements are tried: four against four allow
#' no p-value below 2/70, however many cells they have.
#'
#' Columns of `z` that are fixed within subjects condition that test, as in [conditioning]. Those that vary, and
#' [depth], are first taken out of the samples. For a continuous one that differs much between subjects, their means of
#' it also condition the test. The test is exact if `z` has only categories of subjects, such as
#' sex, and the numbers of samples are unrelated to `y`.
#'
#' @section Within subjects:
#' If both vary within subjects, as a gene and the time do, each subject has its own effect of `y` on `x`. The test
#' asks whether those effects have a common direction, by flipping their signs. Curves in `y` count too, and so
#' does a change in the spread of `x` about each subject's own line. Only subjects in which `y` varies tell
#' anything, and `m` of them allow no p-value below 2 / 2^m.
#'
#' So the order matters: `x` is the response, such as a gene, and `y` what may drive it, such as the time. In a
#' formula the response is on the left. A single test swaps the two if only `x` has few distinct values.
#'
#' Subjects in `z` ask another question: whether `x` and `y` are related in any subject. That is exact, and
#' subjects that respond in opposite ways count as dependence. For pairs the two nearly agree.
#'
#' @section Limits:
#' The method is `"multiscale"`, with a `resolution` of up to 4 by 4. There is one level of subjects: with families
#' of patients, give the families. A screen's `spearman` is the correlation of the ranks that were compared.
#'
#' One screen does one of the two tests. So variables that are fixed within subjects and others that vary need
#' separate screens, for which `pairs` can pick them. In a screen within subjects, a feature that is fixed within
#' them is not tested, and counts as constant.
#'
#' Samples without a subject are left out. If no subject has two samples, the usual test is done, with a message.
#' @name subjects
#' @seealso `vignette("designs")`, [censoring]
#' @examples
#' set.seed(1)
#' # Each chick has one diet, and is weighed on twelve days
#' dep_test(weight ~ Diet | Time, data = ChickWeight, subject = Chick)
#' dep_test(weight ~ Time, data = ChickWeight, subject = Chick)
NULL

#' Identifiers as numbers, which pass the checks that are meant for categories
#' @param subject What the user gave as `subject`.
#' @noRd
as_subject_numbers <- function(subject) {
  ids <- identifier_values(subject, "subject")
  if (is_text(ids)) {
    is_declared <- is.factor(ids)
    spellings <- unique(as.character(ids))
    ids <- trimmed_labels(spellings)[match(as.character(ids), spellings)]
    labels <- unique(ids[!is_missing_label(ids)])
    if (!is_declared) {
      check_not_missing(labels, "`subject`")
      check_spellings(labels, "`subject`")
    }
  } else {
    labels <- unique(ids[!is.na(ids)])
  }
  stats::setNames(as.double(match(ids, labels)), row_labels(subject))
}

#' Each sample's subject from 1 on, or `NULL` if no subject has two samples
#' @param subject A variable from [as_subject_numbers()] without missing values, or `NULL`.
#' @noRd
subject_codes <- function(subject) {
  if (length(subject) > 1) {
    abort("`subject` must be one column, not ", length(subject), ". To combine several, use `interaction()`.")
  }
  if (anyDuplicated(subject[[1]])) {
    return(match(subject[[1]], unique(subject[[1]])))
  }
  if (length(subject[[1]]) > 1) {
    inform("No two samples have the same `subject`, so all count as independent.")
  }
  NULL
}

#' Whether a column's values repeat enough to make groups
#' @inheritParams is_fixed_within
#' @noRd
has_repeats <- function(column) {
  length(unique(column)) <= ceiling(length(column) / 1.5)
}

#' Whether a column has one value in each group
#' @param column One column of a variable.
#' @param groups A vector as long.
#' @noRd
is_fixed_within <- function(column, groups) {
  known <- !is.na(column)
  all(column[known] == column[known][match(groups[known], groups[known])])
}

#' Add to a study with subjects what the engine makes of them, as `subjects`
#' @param pairs An integer matrix from [pair_indices()], or `NULL` for all pairs.
#' @inheritParams with_depth
#' @noRd
with_subjects <- function(study, options, pairs = NULL) {
  if (is.null(study[["subject"]])) {
    return(study)
  }
  tested <- if (is.null(pairs)) study else only_paired(study, pairs)
  phenotype <- study$groups %||% study$survival[1]
  arguments <- c(study_arguments(tested), list(subject = study[["subject"]], phenotype = phenotype))
  study$subjects <- run_on_features("subjects", arguments, tested, options[["threads"]])
  study
}

#' A study whose counts and readers show only the features that some pairs use
#' @inheritParams with_subjects
#' @noRd
only_paired <- function(study, pairs) {
  is_within_x <- is.null(c(study$features$y, study$survival))
  used <- list(x = if (is_within_x) c(pairs) else pairs[, 1], y = pairs[, 2])[names(study$features)]
  used <- lapply(used, function(which) sort(unique(which)))
  study$features <- Map(function(own, used) replace(own, "count", length(used)), study$features, used)
  study$readers <- Map(function(read, used) function(which) read(used[which]), study$readers, used)
  study
}

#' The scheme of a study that may have subjects or a censored outcome
#' @param scheme A list from [scheme_of()].
#' @param name A string: the engine's name for the scheme of its subjects, or `NULL`.
#' @param study A list that may hold `z`, `subject` and `survival`.
#' @noRd
study_scheme <- function(scheme, name, study) {
  if (is.null(study[["subject"]]) && is.null(study$survival)) {
    return(scheme)
  }
  name <- if (is.null(study$survival)) name else "risk sets"
  is_exact <- identical(name, "between subjects") && all(vapply(study$z, is_fixed_within, NA, study[["subject"]])) &&
    scheme_of(if (!is.null(study$z)) take_rows(study$z, !duplicated(study[["subject"]])))$exact
  subjects <- if (!is.null(study[["subject"]])) max(study[["subject"]])
  list(name = name, strata = 1, method = scheme$method, exact = is_exact, subjects = subjects)
}

#' Refuse a `z` that holds subjects within which one of some variables is constant
#' @param variables A named list of variables.
#' @inheritParams study_scheme
#' @noRd
check_subjects_in_z <- function(variables, study) {
  may_be_subjects <- function(column) has_repeats(column) && length(unique(column)) >= 4
  for (column in if (is.null(study[["subject"]]) && any(lengths(variables) > 0)) Filter(may_be_subjects, study$z)) {
    is_nested <- function(own) all(vapply(own, is_fixed_within, NA, column)) && length(unique(own[[1]])) > 1
    for (name in names(Filter(is_nested, Filter(length, variables)))) {
      abort(
        "`", name, "` is constant within each of the ", counted(length(unique(column)), "group"), " of `z`, so ",
        "nothing is left to test. If those are subjects, give them as `subject`, and not in `z`. See `?subjects`."
      )
    }
  }
}
