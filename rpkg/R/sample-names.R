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
  if (!is.null(order) || anyNA(c(wanted, own)) || (are_numbers(wanted) && are_numbers(own))) {
    return(order)
  }
  words <- lapply(list(wanted, own), sample_words)
  joined <- lapply(words, gsub, pattern = " ", replacement = "", fixed = TRUE)
  by_key(lapply(list(wanted, own), trimmed_labels)) %||% by_key(words) %||% by_key(joined) %||%
    by_parts(words, one_to_one) %||% by_parts(lapply(words, without_shared_ends), one_to_one) %||%
    by_key(without_glued_prefix(joined))
}

#' Sample names as [name_words()] gives them, without Illumina's "_S7_L001", which counts the rows of its sheet
#' @inheritParams are_numbers
#' @noRd
sample_words <- function(names) {
  sub("(.) s [0-9]+ l [0-9]+( .*)?$", "\\1", name_words(names))
}

#' The same without the "X" that `read.csv()` puts before a header that starts with a digit
#' @inheritParams are_numbers
#' @noRd
header_words <- function(names) {
  sub("^x (?=[0-9])", "", sample_words(names), perl = TRUE)
}

#' Sets of names that may overlap in part, in the strictest spelling in which they share most samples
#'
#' Without a pairing of all names to vouch for them, the looser rules of [pair_names()] could join strangers.
#' @param labels A list of character vectors.
#' @return Such a list, or `NULL` if they share no sample or repeat a name.
#' @noRd
in_shared_spelling <- function(labels) {
  best <- NULL
  shared <- function(keys) length(Reduce(intersect, keys))
  for (spell in list(identity, header_words, function(names) without_shared_ends(header_words(names)))) {
    keys <- if (shared(best) < min(lengths(labels))) lapply(labels, spell)
    if (!any(vapply(keys, anyDuplicated, 0L)) && shared(keys) > shared(best)) {
      best <- keys
    }
  }
  best
}

#' Two sets of names, without the letters that one set has in front of the other's
#' @param joined A list of two character vectors.
#' @noRd
without_glued_prefix <- function(joined) {
  stems <- vapply(joined, function(names) sub("[0-9].*", "", names[1]), "")
  long <- which.max(nchar(stems))
  extra <- substr(stems[long], 1, abs(diff(nchar(stems))))
  if (min(nchar(stems)) > 1 && all(startsWith(joined[[long]], extra))) {
    joined[[long]] <- substring(joined[[long]], nchar(extra) + 1)
  }
  joined
}

#' The only pairing in which each name of one side starts, ends or lies within its partner, or `NULL`
#' @param words A list of two character vectors from [name_words()].
#' @param one_to_one A function that passes on an order only if it is a pairing.
#' @noRd
by_parts <- function(words, one_to_one) {
  found <- list()
  # If the first name holds none of the other side's, the rest need not be searched.
  for (long in Filter(function(long) nrow(name_parts(words[[long]][1], words[[3 - long]])) > 0, 1:2)) {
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
  is_made_up <- function(names) all(grepl("^(V|[.]{3})[1-9][0-9]*$", names, useBytes = TRUE))
  (is_made_up(names[1]) && is_made_up(names)) ||
    (identical(names[1], "X1") && identical(names, paste0("X", seq_along(names))))
}

#' Whether names can only be meant to identify samples
#'
#' Sorting or subsetting leaves row numbers behind, and looking values up by name repeats the names.
#' @inheritParams are_numbers
#' @noRd
are_identifiers <- function(names) {
  is_numbered <- are_numbers(names) && min(row_numbers(names)) <= 1000 * length(names)
  !is_numbered && !are_placeholders(names) && !are_looked_up(names)
}

#' Whether names repeat as those of a lookup do
#' @inheritParams are_numbers
#' @noRd
are_looked_up <- function(names) {
  anyDuplicated(names) > 0 && length(unique(names)) <= max(2, length(names) / 2)
}

#' Whether both sides have many of the same repeated names, as subjects are, and not a few, as answers are
#' @param words A list of two character vectors from [name_words()].
#' @noRd
share_subjects <- function(words) {
  length(intersect(words[[1]], words[[2]])) > 8
}

#' The rows that such numbers stand for
#' @inheritParams are_numbers
#' @noRd
row_numbers <- function(names) {
  as.double(sub("^NA.*", "1", names))
}

#' Whether two sets of names would pair up even if they said nothing about the samples
#'
#' Any two tables of n rows have the row numbers 1 to n, and the same block of two tables has the same
#' numbers. But the same scattered or large numbers on both sides are no accident.
#' @param wanted,own Character vectors of equal length.
#' @param order The integer vector that pairs them.
#' @noRd
pair_by_chance <- function(wanted, own, order) {
  is_below <- function(names, most) are_numbers(names) && max(row_numbers(names)) <= most
  n <- length(wanted)
  is_count <- is_below(wanted, n + max(3, n / 10)) || is_below(own, n + max(3, n / 10))
  # Studies like to number their samples from 101.
  is_block <- is_below(wanted, 4 * n) && is_below(own, 4 * n) && (min(row_numbers(own)) != 101 || n %% 50 == 0)
  is_made_up <- (are_placeholders(wanted) || are_placeholders(own)) && !identical(wanted, own[order])
  is_count || is_block || is_made_up
}
