# Saved tables often keep annotation columns and totals, which would count as samples or features.

total_names <- "^(grand|column|col|row|base)? ?(totals?|sums?|means?|averages?)( reads| counts?)?$"
annotation_names <- paste0(
  "^(x )?((gene|transcript|tx|exon|feature|probe|effective|eff|bp|entrez|ensembl|hgnc|chrom|chromosome|chr) ?)*",
  "(start|end|stop|length|len|width|strand|pos|position|chr|chrom|chromosome|seqnames?|tss|gc content|",
  "biotype|symbol|description|entrez|id|ids|name)( ?(bp|kb|position|id))?$"
)
# As HTSeq and STAR end and start their counts.
uncounted_names <- paste0(
  "^(no feature|too low aqual|not aligned|alignment not unique|",
  "(n )?ambiguous|n (unmapped|multimapping|nofeature))$"
)

#' Refuse what is left around the data of a table
#' @param x What the user gave.
#' @param name A string: the argument's name.
#' @param in_rows A flag: whether a table has its features in rows.
#' @noRd
check_margins <- function(x, name, in_rows = FALSE) {
  if (length(dim(x)) != 2) {
    return(check_sample_labels(if (is.atomic(x)) names(x), name, total_names))
  }
  check_sample_labels(if (in_rows) colnames(x) else row_labels(x), name, c(total_names, annotation_names))
  check_total_rows(x, name)
  if (in_rows && is.matrix(x) && !is.object(x) && ends_in_total(t(x[seq_len(min(nrow(x), 20)), , drop = FALSE]))) {
    abort("The last column of `", name, "`, column ", counted(ncol(x)), ", is the total of the others. Remove it.")
  }
}

#' Refuse samples that are annotation or totals by their names
#' @param labels A character vector of sample names, or `NULL`.
#' @param name A string: the argument's name.
#' @inheritParams margin_labels
#' @noRd
check_sample_labels <- function(labels, name, patterns) {
  strays <- margin_labels(labels, patterns)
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
  totals <- margin_labels(row_labels(table), c(total_names, uncounted_names))
  if (length(totals)) {
    abort("`", name, "` has ", quoted(totals, 10), " among its rows, where totals do not belong. Remove such rows.")
  }
  if ((!is.object(table) || is.data.frame(table)) && ends_in_total(table)) {
    abort("The last row of `", name, "`, row ", counted(nrow(table)), ", is the total of the others. Remove it.")
  }
}

#' Whether a plain table's last row is the sum of the others
#' @inheritParams check_total_rows
#' @noRd
ends_in_total <- function(table) {
  has_total <- function(j) {
    values <- if (is.data.frame(table)) table[[j]] else table[, j]
    is.numeric(values) && !is.object(values) &&
      isTRUE(abs(sum(as.double(values), na.rm = TRUE) / values[length(values)] - 2) < 1e-6) &&
      sum(values != 0, na.rm = TRUE) > 4
  }
  ncol(table) >= 2 && nrow(table) >= 5 && is.na(Position(Negate(has_total), seq_len(min(ncol(table), 20))))
}

#' The names near either end, where a table keeps such things, whose words fit a pattern
#' @param labels A character vector, or `NULL`.
#' @param patterns A character vector of regular expressions.
#' @noRd
margin_labels <- function(labels, patterns) {
  if (is.null(labels)) {
    return(NULL)
  }
  labels <- if (length(labels) > 60) labels[c(1:30, length(labels) - 29:0)] else labels
  # No such name has a digit, and most sample names do.
  labels <- labels[!grepl("[0-9]", labels, useBytes = TRUE)]
  if (length(labels) && !are_looked_up(labels)) {
    unique(labels[grepl(paste(patterns, collapse = "|"), name_words(labels), perl = TRUE)])
  }
}
