#' Code categories from 1, keeping their names as the attribute `labels`
#' @param x A character vector or a factor. Blanks and a VCF's `./.` are missing, and spaces around a label are ignored.
#' @inheritParams as_column
#' @noRd
as_categories <- function(x, place) {
  text <- as.character(x)
  spellings <- unique(text)
  trimmed <- trimmed_labels(spellings)
  labels <- unique(trimmed[!is_missing_label(trimmed)])
  # Plots keep this order, and of two the second is the one that a direction refers to.
  if (is.factor(x)) {
    labels <- intersect(trimmed_labels(levels(x)), labels)
  } else if (length(labels) == 2) {
    labels <- sort(labels)
  }
  codes <- match(trimmed, labels)[match(text, spellings)]
  counts <- tabulate(codes, length(labels))
  check_not_numbers(labels, counts, is.factor(x), place)
  check_not_identifiers(labels, sum(counts), is.factor(x), place)
  if (!is.factor(x)) {
    check_not_missing(labels, place)
    check_spellings(labels, place)
  }
  ordered <- if (is.factor(x) || length(labels) == 2) labels else sort(labels, method = "radix")
  structure(match(labels, ordered)[codes], labels = ordered)
}

#' Which labels can only mean a missing value
#' @param labels A character vector from [trimmed_labels()].
#' @noRd
is_missing_label <- function(labels) {
  is.na(labels) | grepl("^$|^(?=.*[.])[.0-9]([/|][.0-9])+$", labels, perl = TRUE)
}

#' Refuse text that is numbers, alone or with a name or a unit
#' @param labels A character vector of distinct labels.
#' @param counts An integer vector: how often each occurs.
#' @param is_factor A flag: whether the user declared them categories.
#' @inheritParams as_column
#' @noRd
check_not_numbers <- function(labels, counts, is_factor, place) {
  n <- sum(counts)
  is_plain <- is_plain_number(labels)
  written_number <- "^[-\u2212+<>(]?[$]?([0-9][0-9 .,']*|[.,][0-9]+)([eE][-+]?[0-9]+)? ?[%)]?$"
  is_number <- grepl(written_number, labels, perl = TRUE)
  # A factor is suspect only where `stringsAsFactors` may have made it from numbers that could not be read.
  is_suspect <- !is_factor || (!all(is_plain) && length(labels) > max(10, n / 2))
  if (is_suspect && sum(counts[is_number]) > n / 2) {
    abort(
      place, " holds numbers as text, such as ", quoted(c(labels[!is_plain], labels)[1]), ". ",
      "Read it with the right `dec` and `na.strings`, or convert it with `as.numeric()`.",
      if (!is_factor) " If these are categories use `factor()`, and if identifiers remove them."
    )
  }
  quantities <- if (!is_factor) which_quantities(labels)
  if (sum(counts[quantities]) > n / 2) {
    abort(
      place, " holds numbers as text, such as ", quoted(labels[quantities[1]]), ". ",
      "Cut the words off with `sub()`, and convert it with `as.numeric()`. If these are categories use `factor()`."
    )
  }
}

#' The labels that are one measurement in words, such as "age: 54" or "54 kg", if there are many
#'
#' Numbered things, such as "batch 3" or "P12", are categories.
#' @inheritParams check_not_numbers
#' @noRd
which_quantities <- function(labels) {
  most_categories <- 8
  parts <- "^(.*[:=]\\h*|[^0-9]*?)-?([0-9]+(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?)([^0-9]*(?:m\\^?2\\)?)?)$"
  numbered <- if (length(labels) > most_categories) grep(parts, labels, perl = TRUE)
  if (length(numbered) <= most_categories) {
    return(NULL)
  }
  before <- sub(parts, "\\1", labels[numbered], perl = TRUE)
  is_usual <- before == names(which.max(table(before)))
  usual <- labels[numbered[is_usual]]
  units <- unique(sub("s$", "", sub(parts, "\\3", usual, perl = TRUE)))
  if (length(usual) > most_categories && is_measurement(before[is_usual][1], units, usual)) numbered[is_usual]
}

#' Whether the words around some numbers make them a measurement, and not the numbers of things
#' @param key A string: what stands before each number.
#' @param units,labels Character vectors: what stands after them, and the whole labels.
#' @noRd
is_measurement <- function(key, units, labels) {
  has_word <- function(words) grepl(paste0("\\b(", words, ")s?\\b"), name_words(key))
  is_measured <- any(
    key == "" && length(units) == 1 && !grepl("^[-_.]|^[A-H]$", units),
    grepl("[:=]\\h*$|\\p{Sc}", key, perl = TRUE),
    has_word("age|bmi|weight|height|dose|time|hour|day|week|month|year|score"),
    endsWith(key, " ") & grepl("[0-9][.,][0-9]", labels)
  )
  is_thing <- has_word("batch|plate|lane|run|cluster|patient|subject|donor|individual|family|site|replicate|id") &&
    !has_word("age|weight|count|size")
  is_measured && !is_thing
}

#' Refuse labels that name the samples
#' @param n A whole number: how many values there are.
#' @inheritParams check_not_numbers
#' @noRd
check_not_identifiers <- function(labels, n, is_factor, place) {
  if ((n > 2 && length(labels) == n) || (!is_factor && length(labels) > max(10, 0.9 * n))) {
    is_unsplit <- all(grepl("[;,\t].*[;,\t]", labels, perl = TRUE))
    abort(
      place, " looks like an ID column: ", counted(length(labels)), " of its ", counted(n),
      " values differ (", quoted(labels), "). Remove it, or read the file with `row.names = 1`.",
      if (is_unsplit) " If these are whole lines of the file, set `sep`."
    )
  }
}

#' Refuse text that may mean missing
#' @inheritParams check_not_numbers
#' @noRd
check_not_missing <- function(labels, place) {
  words <- "#?n[./]a[.]?|<na>|nan|null|missing|no ?call|#[a-z/0]+[!?]|\\[?not (available|reported|applicable)\\]?"
  is_marker <- grepl(paste0("^(", words, "|[?.]|--+)$"), labels, ignore.case = TRUE, perl = TRUE) | labels == "NA"
  # As in a GEO series matrix.
  is_marker <- is_marker | grepl(paste0("^[^:]+: *(", words, "|NA|[?.]|-+)$"), labels, ignore.case = TRUE, perl = TRUE)
  is_genotype <- grepl("^[ACGT][/|: ]?[ACGT]$|^[AB]{2}$|^[012][/|][012]$", labels, perl = TRUE)
  is_base <- grepl("^[ACGTRYKMSWN]$", labels, perl = TRUE)
  if (any(is_genotype) || (all(is_base) && sum(labels %in% c("A", "C", "G", "T")) > 1)) {
    is_marker <- is_marker | (!is_genotype & grepl("^([N0?.-]|-1|-9)[/|: ]?\\1?$|^NC$", labels, perl = TRUE))
  }
  # Beside "+", a dash is a sign.
  is_marker <- is_marker | (labels == "-" & !any(grepl("+", labels, fixed = TRUE)))
  if (any(is_marker)) {
    abort(
      place, " has the value ", quoted(labels[is_marker][1]), ", which may mean missing. ",
      "Make it `NA` (see `na.strings`), or use `factor()` to keep it as a category."
    )
  }
}

#' Refuse labels that may be one category typed in two ways
#' @inheritParams check_not_numbers
#' @noRd
check_spellings <- function(labels, place) {
  folded <- as_utf8(labels, fold = TRUE)
  # Case does tell genotypes apart: AA, Aa and aa.
  is_genotype <- grepl("^([a-z])[/|]?\\1$", folded, perl = TRUE)
  folded[is_genotype] <- labels[is_genotype]
  # A dash that joins two words is a separator, and any other is a sign. Marks between digits are part of a number.
  joined <- gsub("(?<=[\\pL0-9])\\h\\p{Pd}\\h(?=\\pL)|(?<=[\\pL0-9])\\p{Pd}(?=\\pL)", "", folded, perl = TRUE)
  joined <- gsub("(?<=\\pL)\\p{Pd}(?=[0-9])", "", joined, perl = TRUE)
  joined <- gsub("(?<=\\pL)'(?=\\pL)|(?<=\\pL{3})[*]+$", "", joined, perl = TRUE)
  marks <- "[\\h\\v.,;:_!?/\"`()\\[\\]\u2018\u2019\u201c\u201d]"
  bare <- gsub(paste0("(?<=[0-9])", marks, "+(?=[0-9])(*SKIP)(*FAIL)|[.](?=[0-9])(*SKIP)(*FAIL)|", marks), "", joined,
    perl = TRUE
  )
  keys <- list(case = folded, `case, punctuation or blanks` = ifelse(nzchar(bare), bare, folded))
  for (kind in names(Filter(anyDuplicated, keys))) {
    key <- keys[[kind]]
    abort(
      place, " has ", quoted(labels[key == key[anyDuplicated(key)]]), ", which differ only in ", kind, ". ",
      "Spell them alike, or use `factor()` to keep them apart."
    )
  }
}
