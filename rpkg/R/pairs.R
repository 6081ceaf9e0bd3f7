#' Pairs of features that lie near each other
#'
#' Lists each `x` feature (a variant, say) within `window` of each `y` feature (a gene), for the
#' `pairs` of [dep_screen()].
#'
#' Two features are paired when they share a chromosome and the gap between their nearest ends is at
#' most `window`. `chr1` and `1` are the same chromosome, as are `chrM` and `MT`. Features without a
#' position are left out, with a message.
#'
#' @param x_pos,y_pos Data frames with columns `id`, `chr`, `start` and, optionally, `end`; or
#'   `GRanges` with names or an `id` column.
#' @param window A number: the largest distance, in bases.
#' @return A data frame of ids, `x` and `y`. It is an error if there are no pairs.
#' @examples
#' variants <- data.frame(id = c("rs1", "rs2", "rs3"), chr = c(1, 1, 2), start = c(100, 9000, 100))
#' genes <- data.frame(id = c("A", "B"), chr = c("chr1", "chr2"), start = 500, end = 800)
#' cis_pairs(variants, genes, window = 1000)
#' @export
cis_pairs <- function(x_pos, y_pos, window = 1e6) {
  window <- check_number(window, "window", 0, Inf)
  x <- as_positions(x_pos, "x_pos")
  y <- as_positions(y_pos, "y_pos")
  x <- x[order(x$start), ]
  shared <- intersect(x$chr, y$chr)
  spans <- Map(
    function(on_x, on_y) {
      # No feature before `first` ends late enough, and none after `last` starts early enough.
      first <- findInterval(y$start[on_y] - window, cummax(x$end[on_x]), left.open = TRUE) + 1
      last <- findInterval(y$end[on_y] + window, x$start[on_x])
      list(on_x = on_x, on_y = on_y, first = first, count = pmax(0, last - first + 1))
    },
    split(seq_len(nrow(x)), x$chr)[shared], split(seq_len(nrow(y)), y$chr)[shared]
  )
  total <- sum(vapply(spans, function(span) sum(span$count), 0))
  if (total > 5e8) {
    abort("There would be ", counted(total, "pair"), ", and the limit is 500 million. Lower `window`.", kind = "limit")
  }
  i <- unlist(lapply(spans, function(span) span$on_x[sequence(span$count, span$first)]), use.names = FALSE)
  j <- unlist(lapply(spans, function(span) rep(span$on_y, span$count)), use.names = FALSE)
  near <- which(x$end[i] >= y$start[j] - window)
  if (length(near) == 0) {
    abort(
      "No pairs lie within `window` = ", counted(window), ". `x_pos` has chromosomes ", quoted(unique(x$chr)),
      ", and `y_pos` has ", quoted(unique(y$chr)), "."
    )
  }
  near <- near[order(j[near])]
  data.frame(x = x$id[i[near]], y = y$id[j[near]])
}

#' Turn a position table or `GRanges` into a data frame of `id`, `chr`, `start` and `end`
#' @param positions What the user gave.
#' @param name A string: the argument's name.
#' @noRd
as_positions <- function(positions, name) {
  if (inherits(positions, "GenomicRanges")) {
    positions <- list(
      id = names(positions) %||% positions$id, chr = as.character(GenomicRanges::seqnames(positions)),
      start = GenomicRanges::start(positions), end = GenomicRanges::end(positions)
    )
  } else if (!is.data.frame(positions) && !inherits(positions, "DataFrame")) {
    abort("`", name, "` must be a data frame or GRanges, not ", describe(positions), ".")
  }
  for (column in c("id", "chr", "start")) {
    if (is.null(positions[[column]])) {
      abort("`", name, "` has no column `", column, "`. It needs `id`, `chr`, `start` and, optionally, `end`.")
    }
  }
  ends <- list(start = positions[["start"]], end = positions[["end"]] %||% positions[["start"]])
  for (column in names(Filter(function(values) !is.numeric(values) && !all(is.na(values)), ends))) {
    abort(
      "Column \"", column, "\" of `", name, "` must hold numbers, not text such as ", quoted(ends[[column]], 1), "."
    )
  }
  ends <- lapply(ends, as.double)
  ends$end[is.na(ends$end)] <- ends$start[is.na(ends$end)]
  chr <- sub("^M$", "MT", sub("^(CHR)?0*(?=.)", "", toupper(trimws(positions[["chr"]])), perl = TRUE))
  table <- data.frame(id = as_id(positions[["id"]]), chr = chr, start = do.call(pmin, ends), end = do.call(pmax, ends))
  is_placed <- !is.na(chr) & nzchar(chr) & is.finite(table$start + table$end)
  if (!all(is_placed)) {
    inform(
      "`", name, "` has ", counted(sum(!is_placed), "feature"), " without a position, left out: ",
      quoted(table$id[!is_placed]), "."
    )
  }
  table[is_placed, ]
}

#' Identifiers as text. Numeric ones are written out, not as "1e+05".
#' @param ids An atomic vector or factor.
#' @noRd
as_id <- function(ids) {
  if (is.double(ids) && !is.object(ids)) sprintf("%.15g", ids) else as.character(ids)
}

#' Turn the user's `pairs` into an integer matrix of distinct pairs, or `NULL`
#' @param pairs What the user gave.
#' @param first,second Lists from [as_features()], which its two columns refer to.
#' @noRd
pair_indices <- function(pairs, first, second) {
  if (is.null(pairs)) {
    return(NULL)
  }
  if (length(dim(pairs)) != 2 || ncol(pairs) != 2 || nrow(pairs) == 0) {
    given <- if (length(dim(pairs)) == 2) paste(dim(pairs), collapse = " by ") else describe(pairs)
    abort("`pairs` must be a matrix or data frame with 2 columns and at least 1 row, not ", given, ".")
  }
  column <- function(j) if (is.matrix(pairs)) pairs[, j] else pairs[[j]]
  indices <- cbind(feature_indices(column(1), first, 1), feature_indices(column(2), second, 2))
  repeated <- duplicated(indices[, 1] + as.double(first$count) * indices[, 2])
  if (any(repeated)) {
    inform("`pairs` repeats ", counted(sum(repeated), "pair"), "; each is tested once.")
  }
  indices[!repeated, , drop = FALSE]
}

#' Find the features that one column of `pairs` refers to
#' @param keys A vector of names or indices.
#' @param features A list from [as_features()].
#' @param column A whole number: which column of `pairs` this is.
#' @noRd
feature_indices <- function(keys, features, column) {
  names <- feature_names(features)
  found <- if (is.numeric(keys)) match(keys, seq_along(names)) else match(as.character(keys), names, incomparables = NA)
  if (anyNA(found)) {
    abort(
      "Column ", column, " of `pairs` has ", quoted(unique(keys[is.na(found)])), ", not among the ",
      counted(features$count, "feature"), "."
    )
  }
  ambiguous <- if (!is.numeric(keys)) intersect(names[duplicated(names)], as.character(keys))
  if (length(ambiguous)) {
    abort("Column ", column, " of `pairs` has ", quoted(ambiguous), ", the name of several features. Use indices.")
  }
  found
}
