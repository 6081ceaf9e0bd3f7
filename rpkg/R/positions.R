#' Pairs of features that lie near each other
#'
#' Lists each `x` feature (a variant, say) within `window` of each `y` feature (a gene), for the
#' `pairs` of [dep_screen()].
#'
#' Two features are paired when they share a chromosome and the gap between their nearest ends is at
#' most `window`. `chr1` and `1` are the same chromosome, as are `chrM` and `MT`. Against names, PLINK's
#' 23 to 26 are X, Y, the pseudoautosomal part of X, and MT. A message counts the features that have no
#' position, or whose chromosome the other side lacks. Two genome builds are an error, where a column
#' `build`, `genome` or `assembly`, or the `seqinfo()` of a `GRanges`, shows them.
#'
#' @param x_pos,y_pos Data frames with columns `id`, `chr`, `start` and, optionally, `end`, in upper or lower
#'   case; or `GRanges` with names or an `id` column. Positions are in bases, and the first base is 1.
#' @param window A number: the largest distance, in bases.
#' @return A data frame of ids, `x` and `y`. It is an error if there are no pairs.
#' @examples
#' variants <- data.frame(id = c("rs1", "rs2", "rs3"), chr = c(1, 1, 2), start = c(100, 9000, 100))
#' genes <- data.frame(id = c("A", "B"), chr = c("chr1", "chr2"), start = 500, end = 800)
#' cis_pairs(variants, genes, window = 1000)
#' @export
cis_pairs <- function(x_pos, y_pos, window = 1e6) {
  window <- check_number(window, "window", 0, Inf)
  places <- on_one_genome(list(x_pos = x_pos, y_pos = y_pos))
  x <- places$x_pos[order(places$x_pos$start), ]
  y <- places$y_pos
  near <- near_pairs(x, y, window)
  if (length(near$x) == 0) {
    abort(
      "No pairs lie within `window` = ", counted(window), ". `x_pos` has chromosomes ", quoted(unique(x$chr)),
      ", and `y_pos` has ", quoted(unique(y$chr)), "."
    )
  }
  inform_of_lone_chromosomes(places)
  order <- order(near$y, near$x)
  data.frame(x = x$id[near$x[order]], y = y$id[near$y[order]])
}

#' Count the features on chromosomes that the other side lacks
#' @param places A list from [on_one_genome()].
#' @noRd
inform_of_lone_chromosomes <- function(places) {
  for (side in 1:2) {
    lost <- places[[side]]$chr[!places[[side]]$chr %in% places[[3 - side]]$chr]
    if (length(lost)) {
      inform(
        "`", names(places)[side], "` has ", counted(length(lost), "feature"), " on chromosomes that `",
        names(places)[3 - side], "` lacks, left out: ", quoted(unique(lost), 5), "."
      )
    }
  }
}

#' Two tables of positions, each from [as_positions()], with their chromosomes named alike
#' @param given A named list of two: what the user gave.
#' @noRd
on_one_genome <- function(given) {
  places <- Map(as_positions, given, names(given))
  check_one_build(given[[1]], given[[2]])
  check_one_unit(places)
  chromosomes <- lapply(places, `[[`, "chr")
  Map(function(own, other) replace(own, "chr", list(without_plink_codes(own$chr, other))), places, rev(chromosomes))
}

#' For each of `y`, the `first` feature that ends late enough to be near it, and the `last` that starts early enough
#' @param starts,ends Numeric vectors: the places of features on one chromosome, in order of `starts`.
#' @param y A list of the numeric vectors `start` and `end`, on that chromosome.
#' @inheritParams cis_pairs
#' @noRd
span_within <- function(starts, ends, y, window) {
  list(
    first = findInterval(y$start - window, cummax(ends), left.open = TRUE) + 1L,
    last = findInterval(y$end + window, starts)
  )
}

#' The rows of `x` and of `y` that lie within `window` of each other
#' @param x,y Data frames from [as_positions()], `x` in order of `start`.
#' @inheritParams cis_pairs
#' @noRd
near_pairs <- function(x, y, window) {
  on_y <- split(seq_len(nrow(y)), y$chr)
  # Among features of like length the ends follow the starts closely, so a long one cannot widen every search.
  alike <- split(seq_len(nrow(x)), list(x$chr, floor(log(1 + (x$end - x$start) / (window + 1), 3))), drop = TRUE)
  spans <- lapply(unname(alike), function(i) {
    j <- on_y[[x$chr[i[1]]]]
    span <- span_within(x$start[i], x$end[i], lapply(y[c("start", "end")], `[`, j), window)
    list(i = i, j = j, first = span$first, count = pmax(0, span$last - span$first + 1))
  })
  total <- sum(vapply(spans, function(span) sum(span$count), 0))
  if (total > 5e8) {
    abort("There would be ", counted(total, "pair"), ", and the limit is 500 million. Lower `window`.", kind = "limit")
  }
  i <- unlist(lapply(spans, function(span) span$i[sequence(span$count, span$first)]))
  j <- unlist(lapply(spans, function(span) rep(span$j, span$count)))
  is_near <- x$end[i] >= y$start[j] - window
  list(x = i[is_near], y = j[is_near])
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
  place <- function(column) paste0("Column \"", column, "\" of `", name, "`")
  headers <- names(positions)
  read <- function(column) {
    found <- c(which(headers == column), which(name_words(headers) == column))
    if (length(found)) true_values(positions[[found[1]]], place(column))
  }
  for (column in Filter(function(column) is.null(read(column)), c("id", "chr", "start"))) {
    abort(
      "`", name, "` has no column `", column, "`. It needs `id`, `chr`, `start` and, optionally, `end`, and has ",
      quoted(headers, 6), "."
    )
  }
  ends <- list(start = read("start"), end = read("end") %||% read("start"))
  for (column in names(Filter(function(values) !is.numeric(values) && !all(is.na(values)), ends))) {
    text <- as.character(stats::na.omit(ends[[column]]))
    abort(place(column), " must hold numbers, not text such as ", quoted(text[which.min(is_plain_number(text))]), ".")
  }
  ends <- lapply(ends, as.double)
  ends$end[is.na(ends$end)] <- ends$start[is.na(ends$end)]
  chr <- chromosome_names(read("chr"))
  table <- data.frame(id = as_id(read("id")), chr = chr, start = do.call(pmin, ends), end = do.call(pmax, ends))
  is_placed <- !is.na(chr) & nzchar(chr) & is.finite(table$start + table$end)
  if (!all(is_placed)) {
    inform(
      "`", name, "` has ", counted(sum(!is_placed), "feature"), " without a position, left out: ",
      quoted(table$id[!is_placed]), "."
    )
  }
  table[is_placed, ]
}

#' Chromosomes in one spelling
#' @param chr An atomic vector or factor.
#' @noRd
chromosome_names <- function(chr) {
  spellings <- unique(chr)
  names <- sub("^(CHR(OM(OSOME)?)?[ _]?)?0*(?=.)", "", toupper(trimmed_labels(as.character(spellings))), perl = TRUE)
  sub("^(XY|PAR[12])$", "X", sub("^M$", "MT", names))[match(chr, spellings)]
}

#' Replace PLINK's codes for human chromosomes, unless either side shows that they are autosomes
#' @param own,other Character vectors from [chromosome_names()].
#' @noRd
without_plink_codes <- function(own, other) {
  codes <- c(`23` = "X", `24` = "Y", `25` = "X", `26` = "MT")
  is_coded <- own %in% names(codes)
  is_plink <- any(other %in% codes) && !any(other %in% as.character(23:99)) && !any(own %in% c(27:99, "X", "Y"))
  if (is_plink) replace(own, is_coded, codes[own[is_coded]]) else own
}

#' Refuse megabases on one side, against bases on the other
#' @inheritParams inform_of_lone_chromosomes
#' @noRd
check_one_unit <- function(places) {
  reach <- vapply(places, function(own) max(0, own$end), 0)
  starts <- places[[which.min(reach)]]$start
  # A midpoint may end in a half.
  fractions <- starts[starts %% 0.5 != 0]
  if (length(fractions) && max(reach) > 100 * min(reach)) {
    abort(
      "`", names(which.min(reach)), "` has positions such as ", format(fractions[1]), ", which are not whole bases. ",
      "If they are megabases, multiply them by 1e6."
    )
  }
}

#' Refuse positions on different genome builds
#' @inheritParams cis_pairs
#' @noRd
check_one_build <- function(x_pos, y_pos) {
  about <- lapply(list(x_pos, y_pos), function(positions) {
    if (!inherits(positions, "GenomicRanges")) {
      columns <- as.list(positions)[grepl("\\b(build|genome|assembly)\\b", name_words(names(positions)))]
      return(list(build = unlist(lapply(columns, function(column) as.character(unique(column))))))
    }
    info <- as.data.frame(GenomicRanges::seqinfo(positions))
    list(build = info$genome, lengths = stats::setNames(info$seqlengths, chromosome_names(rownames(info))))
  })
  builds <- unique(stats::na.omit(as.character(c(about[[1]]$build, about[[2]]$build))))
  known <- c(
    "^(hg18|ncbi36|b?36)$", "^(hg19|grch37|hs37d5|b?37)$", "^(hg38|grch38|hs38(dh|d1)?|b?38)$",
    "^(hs1|(t2t.)?chm13.*)$",
    "^(mm9|ncbim37)$", "^(mm10|grcm38)$", "^(mm39|grcm39)$"
  )
  tidy <- sub("[.]p[0-9]+$", "", tolower(trimmed_labels(builds)))
  keys <- vapply(tidy, function(build) Position(function(pattern) grepl(pattern, build), known), 0L)
  # Among other species' many spellings, only two versions of one name are surely different.
  stems <- ifelse(is.na(keys) & grepl("^[a-z]+[0-9]+$", tidy), sub("[0-9]+$", "", tidy), NA)
  is_version <- !is.na(stems) & !duplicated(tidy) &
    stems %in% stems[!duplicated(tidy)][duplicated(stems[!duplicated(tidy)])]
  builds <- builds[(!is.na(keys) & !duplicated(keys)) | is_version]
  # UCSC's hg19 has another mitochondrion than GRCh37.
  shared <- setdiff(intersect(names(about[[1]]$lengths), names(about[[2]]$lengths)), "MT")
  differing <- shared[which(about[[1]]$lengths[shared] != about[[2]]$lengths[shared])]
  if (length(builds) > 1 || length(differing)) {
    sign <- if (length(builds) > 1) quoted(builds) else paste("chromosome", differing[1], "has two lengths")
    abort("The positions are on different genome builds: ", sign, ". Lift one side over to the other's build.")
  }
}

#' Identifiers as text. Numeric ones are written out, not as "1e+05".
#' @param ids An atomic vector or factor.
#' @noRd
as_id <- function(ids) {
  if (is.double(ids) && !is.object(ids)) sprintf("%.15g", ids) else as.character(ids)
}
