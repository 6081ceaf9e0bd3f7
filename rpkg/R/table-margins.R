# Saved tables often keep annotation columns and totals, which would count as samples or features.

total_names <- "^(grand |column |col |row )?(totals?|sums?|means?|averages?)( reads| counts?)?$"
annotation_names <- paste0(
  "^((gene|transcript|tx|exon|feature|probe|effective|eff|bp|entrez|ensembl|hgnc|chrom|chromosome|chr) ?)*",
  "(start|end|stop|length|len|width|strand|pos|position|chr|chrom|chromosome|seqnames?|gc|gc content|",
  "biotype|symbol|description|entrez|id|ids|name)( ?(bp|kb|position|id))?$"
)
# As HTSeq and STAR end and start their counts.
uncounted_names <- "^(__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous))$"

#' Refuse what is left around the data of a table
#' @param x What the user gave.
#' @param name A string: the argument's name.
#' @param in_rows A flag: whether a table has its features in rows.
#' @noRd
check_margins <- function(x, name, in_rows = FALSE) {
  is_table <- length(dim(x)) == 2
  labels <- if (in_rows && is_table) colnames(x) else row_labels(x)
  if (length(labels)) {
    check_sample_labels(labels, name)
  }
  if (is_table) {
    check_total_rows(x, name)
  }
}

#' Refuse samples that are annotation or totals by their names
#' @param labels A character vector of sample names, or `NULL`.
#' @param name A string: the argument's name.
#' @noRd
check_sample_labels <- function(labels, name) {
  labels <- outermost(labels)
  words <- name_words(labels)
  strays <- unique(labels[grepl(annotation_names, words) | grepl(total_names, words)])
  if (length(strays)) {
    abort(
      "`", name, "` has ", quoted(strays, 10), " among its samples, where annotation and totals do not belong. ",
      "Remove ", if (length(strays) > 1) "them" else "it", ", or rename real samples."
    )
  }
}

#' Refuse a table's rows that sum up the others, by their names or their values
#' @param table A matrix of any class, or a data frame.
#' @inheritParams check_sample_labels
#' @noRd
check_total_rows <- function(table, name) {
  labels <- outermost(row_labels(table))
  totals <- unique(labels[grepl(total_names, name_words(labels)) | grepl(uncounted_names, labels, useBytes = TRUE)])
  if (length(totals)) {
    abort("`", name, "` has ", quoted(totals, 10), " among its rows, where totals do not belong. Remove such rows.")
  }
  if ((is.object(table) && !is.data.frame(table)) || ncol(table) < 2 || nrow(table) < 5) {
    return()
  }
  has_total <- function(j) {
    values <- if (is.data.frame(table)) table[[j]] else table[, j]
    is.numeric(values) && !is.object(values) &&
      isTRUE(abs(sum(as.double(values), na.rm = TRUE) / values[length(values)] - 2) < 1e-6) &&
      sum(values != 0, na.rm = TRUE) > 4
  }
  if (is.na(Position(Negate(has_total), seq_len(min(ncol(table), 20))))) {
    abort("The last row of `", name, "`, row ", counted(nrow(table)), ", is the total of the others. Remove it.")
  }
}

#' The names near either end, where a table keeps such things
#' @inheritParams check_sample_labels
#' @noRd
outermost <- function(labels) {
  as.character(if (length(labels) > 60) labels[c(1:30, length(labels) - 29:0)] else labels)
}
