# What a set of names says about samples.

#' The order that pairs `own` one to one with `wanted`, or `NULL`
#'
#' Names may differ in case, separators, blanks, leading zeros, a prefix or a suffix.
#' @param wanted,own Character vectors of equal length.
#' @noRd
pair_names <- function(wanted, own) {
  one_to_one <- function(order) if (!anyNA(order) && !anyDuplicated(order)) order
  by_key <- function(keys) one_to_one(match(keys[[1]], keys[[2]]))
  order <- by_key(list(wanted, own))
  if (!is.null(order) || anyNA(c(wanted, own))) {
    return(order)
  }
  words <- list(name_words(wanted), name_words(own))
  by_key(lapply(list(wanted, own), trimmed_labels)) %||% by_key(words) %||%
    by_key(lapply(words, gsub, pattern = " ", replacement = "", fixed = TRUE)) %||%
    by_parts(words, one_to_one) %||% by_parts(lapply(words, without_shared_ends), one_to_one)
}

#' The only pairing in which each name of one side starts, ends or lies within its partner, or `NULL`
#' @param words A list of two character vectors from [name_words()].
#' @param one_to_one A function that passes on an order only if it is a pairing.
#' @noRd
by_parts <- function(words, one_to_one) {
  found <- list()
  for (long in 1:2) {
    parts <- name_parts(words[[long]], words[[3 - long]])
    for (is_tried in list(parts$starts, parts$ends, TRUE)) {
      pairs <- unique(parts[is_tried & rep(TRUE, nrow(parts)), c("long", "short")])
      is_pairing <- nrow(pairs) == length(words[[1]]) && length(one_to_one(pairs$long) + one_to_one(pairs$short)) > 0
      sides <- if (long == 1) pairs else rev(pairs)
      found <- c(found, if (is_pairing) list(sides[[2]][order(sides[[1]])]))
    }
  }
  if (length(unique(found)) == 1) found[[1]]
}

#' Each run of words of a `long` name that is a whole `short` name, and whether it `starts` or `ends` it
#' @param long,short Character vectors from [name_words()].
#' @noRd
name_parts <- function(long, short) {
  parts <- list(data.frame(long = integer(), short = integer(), starts = logical(), ends = logical()))
  sizes <- unique(lengths(strsplit(short, " ", fixed = TRUE)))
  rest <- long
  while (any(nzchar(rest))) {
    for (size in sizes[sizes > 0]) {
      run <- sub(paste0("^((?:[^ ]+ ){", size - 1, "}[^ ]+).*"), "\\1", rest, perl = TRUE)
      found <- match(run, short, incomparables = "")
      part <- data.frame(long = seq_along(long), short = found, starts = rest == long, ends = run == rest)
      parts <- c(parts, list(part[!is.na(found), ]))
    }
    rest <- sub("^[^ ]* ?", "", rest, perl = TRUE)
  }
  do.call(rbind, parts)
}

#' Names without the words that all of them start or end with
#'
#' The last shared word of the start stays, because "S1" and "T1" have only a number in common.
#' @param words A character vector from [name_words()].
#' @noRd
without_shared_ends <- function(words) {
  is_shared <- function(pattern) all(grepl(pattern, words)) && length(unique(sub(pattern, "\\1", words))) == 1
  while (is_shared("^.+ ([^ ]+)$")) {
    words <- sub(" [^ ]+$", "", words)
  }
  while (is_shared("^([^ ]+ [^ ]+) .+$")) {
    words <- sub("^[^ ]+ ", "", words)
  }
  words
}

#' Whether names are whole numbers as R numbers rows, with the ".1" that it gives a repeated one
#' @param names A character vector.
#' @noRd
are_numbers <- function(names) {
  is_number <- function(names) all(grepl("^[1-9][0-9]*([.][0-9]+)?$|^NA([.][0-9]+)?$", names, useBytes = TRUE))
  is_number(names[1]) && is_number(names)
}

#' Whether names are those that R makes up for unnamed columns: V1, V2, and so on
#' @inheritParams are_numbers
#' @noRd
are_placeholders <- function(names) {
  names[1] %in% c("V1", "X1", "...1") && identical(names, paste0(sub("1$", "", names[1]), seq_along(names)))
}

#' Whether names can only be meant to identify samples
#'
#' Sorting or subsetting leaves row numbers behind, and looking values up by name repeats the names.
#' @inheritParams are_numbers
#' @noRd
are_identifiers <- function(names) {
  is_numbered <- are_numbers(names) && min(row_numbers(names)) <= 1000 * length(names)
  !is_numbered && !are_placeholders(names) && !anyDuplicated(names)
}

#' The rows that such numbers stand for
#' @inheritParams are_numbers
#' @noRd
row_numbers <- function(names) {
  as.double(sub("^NA.*", "1", names))
}

#' Whether two sets of names would pair up even if they said nothing about the samples
#'
#' Any two tables of n rows have the row numbers 1 to n. The same scattered numbers on both sides are no accident.
#' @param wanted,own Character vectors of equal length.
#' @param order The integer vector that pairs them.
#' @noRd
pair_by_chance <- function(wanted, own, order) {
  is_count <- function(names) are_numbers(names) && max(row_numbers(names)) <= length(names) + max(3, length(names) / 10)
  is_made_up <- (are_placeholders(wanted) || are_placeholders(own)) && !identical(wanted, own[order])
  is_count(wanted) || is_count(own) || is_made_up
}

#' Whether two sets of numbers share far more than the rows picked from two tables would
#' @param words A list of two character vectors from [name_words()], of equal length.
#' @noRd
overlap_beyond_chance <- function(words) {
  n <- length(words[[1]])
  all(vapply(words, are_numbers, NA)) && sum(words[[1]] %in% words[[2]]) > max(3, n / 2) &&
    max(row_numbers(words[[1]])) > 4 * n
}
