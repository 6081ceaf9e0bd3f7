# Which sample is which. Every function with several inputs describes each as a list of
#   samples, sample_names   the rows, or whatever stands for samples
#   count, names            the other axis
#   turn                    how to turn the input round, or NULL if it cannot be
# and lines them up here.

#' The names that a vector, matrix or data frame gives its rows, or `NULL`. A series has its times.
#' @param x What the user gave.
#' @noRd
row_labels <- function(x) {
  if (is.data.frame(x)) {
    if (.row_names_info(x) > 0) rownames(x)
  } else if (inherits(x, "zoo")) {
    paste("at", format(zoo::index(x), trim = TRUE))
  } else if (length(dim(x)) == 2) {
    rownames(x)
  } else if (is.atomic(x) || inherits(x, "POSIXlt")) {
    names(x)
  }
}

#' For each input, its rows in the order of the first's samples
#' @param sides A named list of such descriptions.
#' @noRd
align_samples <- function(sides) {
  for (name in names(sides)[-1]) {
    check_orientation(sides[c(names(sides)[1], name)])
    check_sample_count(sides[c(names(sides)[1], name)])
  }
  in_place <- seq_len(sides[[1]]$samples)
  labels <- Filter(length, lapply(sides, `[[`, "sample_names"))
  orders <- if (length(unique(labels)) > 1) orders_by_name(labels)
  moved <- names(orders)[!vapply(orders, identical, NA, in_place)]
  if (length(moved) == 0) {
    return(lapply(sides, function(side) in_place))
  }
  between <- paste0("`", setdiff(names(orders), moved)[1], "` and `", moved[1], "`")
  for (name in setdiff(names(sides), names(orders))) {
    abort(
      "The samples of ", between, " are in different orders, and `", name, "` has no sample names, so it cannot be ",
      "placed: it may follow either. Put all inputs in one order, or name the samples of `", name, "` too."
    )
  }
  inform("The samples of ", between, " are in different orders, and were matched by name.")
  lapply(orders[names(sides)], `[`, order(orders[[names(sides)[1]]]))
}

#' The same for genotypes, whose samples are identifiers even if they are numbers, and often more than the others'
#' @inheritParams align_samples
#' @noRd
shared_samples <- function(sides) {
  labels <- Filter(length, lapply(sides, `[[`, "sample_names"))
  keys <- if (length(labels) > 1) in_shared_spelling(labels)
  if (length(unique(keys)) <= 1) {
    return(align_samples(sides))
  }
  for (name in setdiff(names(sides), names(labels))) {
    abort("The inputs have different samples, or another order, so `", name, "` needs sample names too.")
  }
  rows <- lapply(keys, match, x = Reduce(intersect, keys))
  used <- Map(`[`, labels, rows)
  for (name in names(used)[-1]) {
    inform_of_spelling(used[c(names(used)[1], name)])
  }
  # The smallest input's losses are the ones least likely to be meant.
  left_out <- unique(unlist(Map(setdiff, labels, used)[order(lengths(labels))]))
  may_be_rows <- are_numbers(used[[1]]) && max(row_numbers(used[[1]])) <= 4 * max(lengths(labels))
  inform(
    "Matched by name, the ", counted(length(used[[1]]), "sample"), " that all inputs have are used, of ",
    paste0(counted(lengths(labels)), " in `", names(labels), "`", collapse = ", "), ".",
    if (length(left_out)) paste0(" Left out: ", quoted(left_out), "."),
    if (may_be_rows) " If these names are only row numbers, the match is wrong: give the samples' identifiers."
  )
  rows
}

#' For each input whose names identify its samples, its rows in one common order
#' @param labels A named list of the inputs' sample names, which are not all the same.
#' @noRd
orders_by_name <- function(labels) {
  against <- function(reference) {
    orders <- lapply(names(labels), function(name) match_samples(labels[c(reference, name)]))
    Filter(length, stats::setNames(orders, names(labels)))
  }
  reference <- Position(are_identifiers, labels)
  if (!is.na(reference)) {
    return(against(names(labels)[reference]))
  }
  tried <- lapply(names(labels)[-length(labels)], against)
  tried[[which.max(lengths(tried))]]
}

#' The order that matches the second set of sample names to the first, or `NULL` if they are not names
#' @param labels A named list of two character vectors of equal length.
#' @noRd
match_samples <- function(labels) {
  if (identical(labels[[1]], labels[[2]])) {
    return(seq_along(labels[[1]]))
  }
  between <- paste0("`", names(labels)[1], "` and `", names(labels)[2], "`")
  order <- pair_names(labels[[1]], labels[[2]])
  if (is.null(order)) {
    return(check_unpaired(labels, between))
  }
  if (pair_by_chance(labels[[1]], labels[[2]], order)) {
    if (is.unsorted(order)) {
      inform_of_row_numbers(between, "are numbered alike but in different orders")
    }
    return(NULL)
  }
  inform_of_spelling(replace(labels, 2, list(labels[[2]][order])))
  order
}

#' Show how two sets of matched names differ, if they do
#' @param labels A named list of two character vectors, of the same samples in the same order.
#' @noRd
inform_of_spelling <- function(labels) {
  differing <- match(FALSE, labels[[1]] == labels[[2]])
  if (!is.na(differing)) {
    inform(
      "The sample names of `", names(labels)[1], "` and `", names(labels)[2], "` are spelt differently, and were ",
      "matched by name: ", quoted(labels[[1]][differing]), " with ", quoted(labels[[2]][differing]), ", and so on."
    )
  }
}

#' Say that numbers which might have been identifiers were not used
#' @param between A string that names the two inputs.
#' @param how A string: how their numbers compare.
#' @noRd
inform_of_row_numbers <- function(between, how) {
  inform(
    "The samples of ", between, " ", how, ". These look like row numbers, so the samples go by position. ",
    "If they are identifiers, put the same samples in one order first."
  )
}

#' Refuse two sets of names that do not pair, unless one of them does not name samples
#' @inheritParams inform_of_row_numbers
#' @inheritParams match_samples
#' @noRd
check_unpaired <- function(labels, between) {
  n <- length(labels[[1]])
  is_numbered <- all(vapply(labels, are_numbers, NA))
  words <- if (is_numbered) labels else lapply(labels, header_words)
  shared <- list(words[[1]] %in% words[[2]], words[[2]] %in% words[[1]])
  if (identical(words[[1]], words[[2]]) || (any(vapply(labels, are_looked_up, NA)) && !share_subjects(words))) {
    return(NULL)
  }
  by_position <- "remove one side's names, with `unname()` or `rownames(x) <- NULL`, to match by position."
  repeated <- unlist(lapply(labels, function(own) own[anyDuplicated(own)]))
  if (length(repeated) && any(shared[[1]])) {
    abort(
      "The samples of ", between, " cannot be matched by name, because ", quoted(repeated[1]), " is repeated. ",
      "Make the names unique, or ", by_position
    )
  }
  # Rows picked from two long tables would share few numbers.
  overlaps <- all(vapply(words, are_numbers, NA)) && sum(shared[[1]]) > max(3, n / 2)
  if (all(vapply(labels, are_identifiers, NA)) || (overlaps && max(row_numbers(words[[1]])) > 4 * n)) {
    only <- Map(function(own, shared) quoted(if (all(shared)) own else own[!shared]), labels, shared)
    abort(
      "The sample names of ", between, if (any(shared[[1]])) " overlap only in part" else " have nothing in common",
      ": `", names(labels)[1], "` has ", only[[1]], ", and `", names(labels)[2], "` has ", only[[2]], ". ",
      "Keep the samples that they share under the same names, or ", by_position
    )
  }
  if (overlaps) {
    inform_of_row_numbers(between, "have numbers that overlap in part")
  }
  NULL
}

#' Refuse an input that names its samples along the other axis
#' @param sides A named list of two descriptions.
#' @noRd
check_orientation <- function(sides) {
  fit <- function(a, b) {
    order <- if (length(a) > 1 && length(a) == length(b)) pair_names(a, b)
    !is.null(order) && !pair_by_chance(a, b, order)
  }
  own <- lapply(sides, `[[`, "sample_names")
  other <- lapply(sides, function(side) if (!is.null(side$turn)) side$names)
  is_turned <- c(fit(other[[1]], own[[2]]), fit(other[[2]], own[[1]]))
  # Tables may well share their features, so both are turned only if their rows are named, and differently.
  if (!any(is_turned) && length(own[[1]]) && length(own[[2]]) && !identical(own[[1]], own[[2]])) {
    is_turned[] <- all(vapply(own, are_identifiers, NA)) && !any(own[[1]] %in% own[[2]]) && fit(other[[1]], other[[2]])
  }
  if (any(is_turned) && !fit(own[[1]], own[[2]])) {
    name <- names(sides)[is_turned][1]
    abort(
      "`", names(sides)[2], "` has ", counted(sides[[2]]$samples, "sample"), ", ",
      if (sides[[1]]$samples == sides[[2]]$samples) "and" else "but", " `", names(sides)[1], "` has ",
      counted(sides[[1]]$samples), ". The names ", quoted(sides[[name]]$names), " suggest that `", name,
      "` is the other way round: ", sides[[name]]$turn, "."
    )
  }
}

#' Refuse an input whose number of samples is not that of the first
#' @inheritParams check_orientation
#' @noRd
check_sample_count <- function(sides) {
  counts <- c(sides[[1]]$samples, sides[[2]]$samples)
  if (counts[1] == counts[2]) {
    return()
  }
  turned <- Position(function(j) sides[[j]]$count == counts[3 - j] && !is.null(sides[[j]]$turn), 1:2)
  words <- lapply(sides, function(side) header_words(side$sample_names %||% character()))
  hint <- if (!is.na(turned)) {
    paste0(" If `", names(sides)[turned], "` is the other way round, ", sides[[turned]]$turn, ".")
  } else if (min(counts) == 0) {
    " If it was read from a file, check the file's header and `sep`."
  } else if (counts[2] == 1) {
    " If it is the name of a column, pass the column itself."
  } else if (any(words[[1]] %in% words[[2]])) {
    longer <- which.max(counts)
    extra <- sides[[longer]]$sample_names[!words[[longer]] %in% words[[3 - longer]] | duplicated(words[[longer]])]
    paste0(" Only `", names(sides)[longer], "` has ", quoted(extra), ".")
  } else if (all(lengths(words) > 0)) {
    shown <- lapply(sides, function(side) quoted(side$sample_names, 2))
    paste0(" Their names have nothing in common: ", shown[[2]], " against ", shown[[1]], ".")
  }
  abort(
    "`", names(sides)[2], "` has ", counted(counts[2], "sample"), ", but `", names(sides)[1], "` has ",
    counted(counts[1]), ".", hint
  )
}

#' Warn that two inputs taken by position name the same samples in different orders
#' @param x,y What the user gave.
#' @noRd
warn_if_misordered <- function(x, y) {
  labels <- list(row_labels(x), row_labels(y))
  if (is.null(labels[[1]]) || is.null(labels[[2]]) || identical(labels[[1]], labels[[2]])) {
    return()
  }
  order <- pair_names(labels[[1]], labels[[2]])
  if (is.unsorted(order) && !pair_by_chance(labels[[1]], labels[[2]], order)) {
    warn(
      "`x` and `y` name the same samples in different orders, and `rdc()` pairs them by position, as the original ",
      "does. Put them in one order first."
    )
  }
}
