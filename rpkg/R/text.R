# Users' text, as it compares. Results and messages keep the names as they were given.

#' Text in one encoding and one form of each accent, whatever read it and whatever the locale
#' @param text A character vector. Bytes that are not UTF-8 are taken for Windows' Western encoding.
#' @param fold A flag: whether to drop case too.
#' @noRd
as_utf8 <- function(text, fold = FALSE) {
  is_unmarked <- Encoding(text) != "latin1"
  is_valid <- validUTF8(text)
  Encoding(text) <- if (length(text)) ifelse(is_unmarked & is_valid, "UTF-8", "latin1") else "unknown"
  text <- utf8::utf8_normalize(text, map_compat = fold)
  # Asked for both at once, utf8 leaves accented capitals as they are.
  if (fold) utf8::utf8_normalize(text, map_case = TRUE) else text
}

#' Text without the blanks and byte order marks around it
#' @param spellings A character vector.
#' @noRd
trimmed_labels <- function(spellings) {
  trimws(as_utf8(spellings), whitespace = "[\\h\\v\ufeff]")
}

#' Names as their words and numbers, in lower case, without leading zeros, and one blank apart
#' @param names A character vector.
#' @noRd
name_words <- function(names) {
  words <- gsub("0*([0-9]+)", " \\1 ", as_utf8(names, fold = TRUE), perl = TRUE)
  trimws(gsub("[^\\pL\\pM0-9]+", " ", words, perl = TRUE))
}

#' Whether a column holds labels
#' @param column Any R object.
#' @noRd
is_text <- function(column) {
  is.character(column) || is.factor(column)
}

#' Which labels are numbers as R writes them
#' @param labels A character vector.
#' @noRd
is_plain_number <- function(labels) {
  grepl("^[-+]?[0-9]*[.]?[0-9]+([eE][-+]?[0-9]+)?$", labels, perl = TRUE, useBytes = TRUE)
}
