#' Map cis-QTLs, with a p-value for each gene
#'
#' Finds each gene's best variant within a window, and gives the gene a p-value that allows for all the
#' variants that were tried. Additive, dominance and variance effects are sought in the same pass.
#'
#' Genes are adjusted for `z` as in any screen (see [conditioning]), so they need no transformation.
#' Counts are adjusted for [depth]. A gene with many tied values has its ties broken at random, always
#' in the same way, and missing values are filled with noise, which costs some power. A missing call counts
#' as the variant's mean or, if over 2% are missing, as the call of a random sample. That keeps the p-values right
#' where one batch lacks the calls, but weakens such a variant: impute it if you can.
#'
#' A gene's p-value compares its best score with those of `B` simulated genes of pure noise, in the same window.
#' Below 0.25 it comes from a curve that is fitted to their highest scores. With `B = 999` its standard error
#' is about 10% at 0.1, and 40% at 1e-5.
#'
#' Messages count the samples, genes and variants that are left out. Samples that lack a covariate are among them.
#'
#' For every pair's nominal p-value, use [dep_screen()] with [cis_pairs()], or with `max_p` for trans effects.
#'
#' @param genotypes A file from [open_genotypes()], or a matrix of allele counts or dosages from 0 to 2.
#'   The `id`s in `variants` tell whether its variants are in columns or in rows.
#' @param phenotypes The genes, in any form that [dep_screen()] takes. Samples are matched by name, and
#'   those that all inputs have are used.
#' @param positions The genes' positions, as for [cis_pairs()]. Their `id`s are the genes' names,
#'   which `read.csv()` may have changed: `HLA-A` also finds `HLA.A`.
#' @param z Covariates, with samples in rows (see [conditioning]), names in the sample sheet of
#'   `phenotypes`, or `NULL`.
#' @param ... Options, by exact name: `variants`, the positions of a matrix's variants; and `features`,
#'   `assay`, `depth`, `threads`, `BPPARAM` and `checkpoint` as in [dep_screen()], which apply to `phenotypes`.
#' @param window A number: how many bases a variant may be from the gene's nearer end.
#' @param B A whole number of simulated genes, at least 99.
#' @return A data frame of class `dep_cis`, with a row for each gene, sorted by `p.value`.
#'   * `y`, `x`: the gene, and its lead variant. Of identical variants, that is the first.
#'   * `variants`: how many in the window vary.
#'   * `distance`: the variant's position less the gene's nearer end, or 0 within the gene.
#'   * `maf`: the variant's minor allele frequency in these samples.
#'   * `slope`, `slope.se`: those of `lm(gene ~ variant + z)`, on the values as given. A covariate with
#'     at most 8 values counts as a factor.
#'   * `resolution`: `"1x1"` if an additive effect scored best. A first number of 2 allows for dominance, and a
#'     second number above 1 for a change in the gene's spread. A strong additive effect can have those too.
#'   * `lead.p.value`: the variant's nominal p-value.
#'   * `p.value`, `adj.p.value`: the gene's p-value, and that adjusted over all genes by Benjamini and Hochberg.
#'   * `threshold`: the largest `lead.p.value` with which this gene would have `adj.p.value` up to 0.05.
#'   * `status`: `"ok"`, or why the gene was not tested: `"constant"` (or all missing), `"no variants"` that
#'     vary in its window, or `"no position"`.
#' @seealso [plot.dep_cis()], `vignette("qtl")`
#' @examples
#' # The files of QTLtools and tensorQTL: a BED of genes, and covariates with samples in columns
#' path <- function(name) system.file("extdata", name, package = "rankdep")
#' bed <- read.delim(path("genes.bed.gz"), check.names = FALSE)
#' positions <- data.frame(id = bed[[4]], chr = bed[[1]], start = bed[[2]] + 1, end = bed[[3]])
#' genes <- t(bed[-(1:6)]) # tensorQTL's has 4 columns before the samples
#' colnames(genes) <- positions$id
#' covariates <- t(read.delim(path("covariates.txt.gz"), sep = "", row.names = 1, check.names = FALSE))
#'
#' set.seed(1)
#' dep_cis(open_genotypes(path("variants.vcf.gz")), genes, positions, covariates, window = 1e5)
#' @export
dep_cis <- function(genotypes, phenotypes, positions, z = NULL, ...,
                    window = 1e6, B = 999) { # nolint: object_name_linter.
  options <- list(...)
  check_option_names(options, c("variants", study_option_names, "BPPARAM", "checkpoint"))
  window <- check_number(window, "window", 0, Inf)
  null <- null_options(list(B = check_number(B, "B", 99, 1e8, whole = TRUE)))
  check_exchangeable(list(genotypes = genotypes, phenotypes = phenotypes, z = z))
  is_file <- inherits(genotypes, "genotype_file")
  if (is_file != is.null(options[["variants"]])) {
    abort("`variants` must give the positions of a matrix of genotypes. A file from `open_genotypes()` has its own.")
  }
  places <- on_one_genome(list(variants = options[["variants"]] %||% genotypes$variants, positions = positions))
  study <- cis_study(list(genotypes = genotypes, phenotypes = phenotypes, z = z), places, options)
  genes <- study$features$y
  places <- Map(places_of_features, places, study$features, names(places))
  windows <- cis_windows(places$variants, places$positions, window)
  inform_of_lone_chromosomes(stats::setNames(places, c(if (is_file) "genotypes" else "variants", "positions")))
  study$features <- Map(reordered, study$features, list(windows$variants$feature, windows$genes$feature))
  study <- with_cis_depth(study, genes, options, environment())

  arguments <- list(measure = list(method = "multiscale"), null = null, selection = selection_options("BH", 1, Inf))
  found <- run_screen(c(arguments, list(windows = windows$genes[c("first", "last")])), study, options)
  about <- list(samples = length(study$rows$x), window = window, B = null$B, depth = about_depth(study))
  about$assay <- feature_layout(options)$assays[[1]]
  cis_table(found, windows, genes, places$positions, c(about, cis_plot_data(found, windows, study)))
}

#' The inputs of [dep_cis()] as a study without readers, with the genotypes as `x`
#' @param inputs A list of what the user gave as `genotypes`, `phenotypes` and `z`.
#' @param places A list from [on_one_genome()].
#' @inheritParams as_study
#' @noRd
cis_study <- function(inputs, places, options) {
  # The names in a table of positions tell which way round a matrix is.
  is_in_rows <- function(x, ids) length(dim(x)) == 2 && !any(colnames(x) %in% ids) && any(rownames(x) %in% ids)
  in_rows <- is_in_rows(inputs$phenotypes, places$positions$id)
  options$features <- options[["features"]] %||% if (in_rows) "rows" else "columns"
  features <- study_features(list(x = inputs$phenotypes, z = inputs$z), options, x_name = "phenotypes")
  genotypes <- as_features(inputs$genotypes, "genotypes", is_in_rows(inputs$genotypes, places$variants$id))
  features <- c(list(genotypes = genotypes, phenotypes = features$x), features[-1])
  rows <- shared_samples(features)
  for (name in c("genotypes", "phenotypes")) {
    check_no_categories(features[[name]], name)
  }
  check_allele_counts(genotypes)
  study <- line_up(features, rows)
  check_samples_left(length(study$rows[[1]]), length(rows[[1]]), features$z)
  names(study$features) <- names(study$rows) <- c("x", "y")
  study
}

#' Refuse features that are categories
#' @param features A list from [as_features()].
#' @param name A string: their argument.
#' @noRd
check_no_categories <- function(features, name) {
  columns <- if (!is.object(features$data) && is.list(features$data)) features$data
  text <- Position(is.integer, columns)
  if (!is.na(text)) {
    abort(
      "`", name, "` must hold numbers, but ", quoted(feature_names(features, text)), " has ",
      quoted(attr(columns[[text]], "labels")), "."
    )
  }
}

#' Refuse genotypes in another coding, whose frequencies and slopes would be wrong
#' @param genotypes A list from [as_features()].
#' @noRd
check_allele_counts <- function(genotypes) {
  if (inherits(genotypes$data, "genotype_file")) {
    return()
  }
  values <- if (is.list(genotypes$data)) unlist(genotypes$data) else genotypes$data
  ends <- suppressWarnings(c(min(values, na.rm = TRUE), max(values, na.rm = TRUE)))
  # Imputed dosages are rounded.
  for (stray in ends[c(ends[1] < -0.01, ends[2] > 2.01)]) {
    abort(
      "`genotypes` must count alleles, from 0 to 2, but has the value ", format(stray), ". ",
      "If that means missing, make it `NA`. Otherwise bring the values to that scale."
    )
  }
}

#' Say how many samples lack a covariate, since a result has no count for each gene, and refuse too few
#' @param left,shared Whole numbers: the samples with all covariates, and those that all inputs have.
#' @param z A list from [as_features()], or `NULL`.
#' @noRd
check_samples_left <- function(left, shared, z) {
  if (left >= 4) {
    if (left < shared) inform("Left out ", counted(shared - left, "sample"), " with a missing covariate or depth.")
    return()
  }
  columns <- if (!is.null(z)) read_columns(z, seq_len(z$count), seq_len(z$samples))
  empty <- which(vapply(columns, function(column) all(is.na(column)), NA))
  abort(
    "There are too few samples with all inputs: ", left, ".",
    if (length(empty)) paste0(" In `z`, ", quoted(feature_names(z, empty)), " is missing for every sample.")
  )
}

#' Add a cis study's readers, and the depth that all its genes show, tested or not
#' @param study A list from [cis_study()].
#' @param genes A list from [as_features()].
#' @inheritParams with_depth
#' @inheritParams with_readers
#' @noRd
with_cis_depth <- function(study, genes, options, frame) {
  whole <- replace(study, c("features", "rows"), list(list(y = genes), study$rows["y"]))
  whole <- with_readers(whole, frame, options[["threads"]])
  # Depth does not follow a genotype, so where it is in doubt it can only be noise.
  study$depths <- with_depth(whole, options, asks = FALSE)$depths
  with_readers(study, frame, options[["threads"]])
}

#' The rows of a table of positions that are of some features, with the number of each one's `feature`
#' @param places A data frame from [as_positions()].
#' @param features A list from [as_features()].
#' @param name A string: the table's argument.
#' @noRd
places_of_features <- function(places, features, name) {
  names <- feature_names(features)
  rows <- match_ids(names, places$id)
  placed <- which(!is.na(rows))
  if (length(placed) == 0) {
    abort("No `id` of `", name, "` is among the features' names, such as ", quoted(names, 2), ".")
  }
  is_repeated <- duplicated(rows[placed]) | places$id[rows[placed]] %in% places$id[duplicated(places$id)]
  if (any(is_repeated)) {
    repeated <- quoted(names[placed][is_repeated][1])
    abort("`", name, "` cannot place ", repeated, ", because that name is repeated. Make the names distinct.")
  }
  if (anyNA(rows)) {
    inform("`", name, "` lacks ", counted(sum(is.na(rows)), "feature"), ", left out: ", quoted(names[-placed]), ".")
  }
  placed <- placed[order(rows[placed])]
  replace(places[rows[placed], ], c("id", "feature"), list(names[placed], placed))
}

#' Each name's place among some ids, or `NA`. It may differ in blanks, or have been through `make.names()`.
#' @param names,ids Character vectors.
#' @noRd
match_ids <- function(names, ids) {
  rows <- match(names, ids, incomparables = NA)
  for (spell in list(trimmed_labels, function(own) make.names(trimmed_labels(own)))) {
    lost <- which(is.na(rows) & !is.na(names))
    if (length(lost)) {
      keys <- replace(spell(ids), rows[!is.na(rows)], NA)
      rows[lost] <- match(spell(names[lost]), keys, incomparables = keys[duplicated(keys, incomparables = NA)])
    }
  }
  rows
}

#' The `variants` by position, and the `genes` that have any nearby, by their `first` and `last`
#' @param variants,genes Data frames from [places_of_features()].
#' @inheritParams dep_cis
#' @noRd
cis_windows <- function(variants, genes, window) {
  variants <- variants[order(match(variants$chr, unique(variants$chr)), variants$start), ]
  on_each <- split(seq_len(nrow(variants)), variants$chr)
  genes$first <- genes$last <- NA_integer_
  for (chr in intersect(genes$chr, names(on_each))) {
    own <- genes$chr == chr
    starts <- variants$start[on_each[[chr]]]
    span <- span_within(starts, starts, genes[own, ], window)
    genes[own, names(span)] <- lapply(span, `+`, on_each[[chr]][1] - 1L)
  }
  near <- genes[which(genes$first <= genes$last), ]
  if (nrow(near) == 0) {
    abort(
      "No variant lies within `window` = ", counted(window), " of a gene. The variants have chromosomes ",
      quoted(unique(variants$chr)), ", and the genes ", quoted(unique(genes$chr)), "."
    )
  }
  list(variants = variants, genes = near[order(near$first, near$last), ])
}

#' Some features, in another order
#' @inheritParams read_features
#' @noRd
reordered <- function(features, which) {
  replace(subset_features(features, which), c("held", "sample_names"), list(NULL, features$sample_names))
}

#' Assemble the result of [dep_cis()]
#' @param found A list from the engine.
#' @param windows A list from [cis_windows()].
#' @param genes A list from [as_features()], of all genes.
#' @param placed A data frame from [places_of_features()].
#' @param about A list of settings.
#' @noRd
cis_table <- function(found, windows, genes, placed, about) {
  gene <- windows$genes[found$y, ]
  start <- windows$variants$start[found$x]
  found$x <- windows$variants$id[found$x]
  found$resolution[is.na(start)] <- NA
  rows <- append(found, list(distance = pmax(start - gene$end, 0) + pmin(start - gene$start, 0)), 3)
  rows$status <- ifelse(rows$variants == 0, "no variants", ifelse(is.na(start), "constant", "ok"))
  others <- setdiff(seq_len(genes$count), gene$feature)
  rows <- lapply(rows, `length<-`, genes$count)
  rows$y <- c(gene$feature, others)
  is_other <- seq_len(genes$count) > nrow(gene)
  rows$variants[is_other] <- 0L
  rows$status[is_other] <- ifelse(others %in% placed$feature, "no variants", "no position")
  about$positions <- placed[c("id", "chr", "start", "end")]
  structure(list2DF(name_rows(rows, list(y = genes))), class = c("dep_cis", "data.frame"), about = about)
}

#' Print the counts of genes, and the first rows
#' @param x A result of [dep_cis()].
#' @inheritParams print.dep_screen
#' @noRd
#' @export
print.dep_cis <- function(x, n = 10, digits = 3, ...) {
  about <- attr(x, "about")
  if (!is.null(about) && "adj.p.value" %in% names(x)) {
    writeLines(c(
      paste0("Cis-QTLs within ", counted(about$window, "base"), ", in ", counted(about$samples, "sample")),
      depth_lines(about$depth),
      paste0(
        counted(nrow(x), "gene"), " here, ", counted(sum(!is.na(x$adj.p.value))), " tested, ",
        counted(sum(x$adj.p.value <= 0.05, na.rm = TRUE)), " significant (BH-adjusted p <= 0.05)"
      )
    ))
  }
  print_first_rows(x, check_number(n, "n", 0, Inf, whole = TRUE), digits)
  invisible(x)
}

#' A subset keeps what the plots need
#' @param x A result of [dep_cis()].
#' @param ... Indices, as for a data frame.
#' @noRd
#' @export
`[.dep_cis` <- function(x, ...) {
  part <- NextMethod()
  if (is.data.frame(part)) `attr<-`(part, "about", attr(x, "about")) else part
}

#' Bind results as plain data frames
#' @param ... Data frames.
#' @noRd
#' @export
rbind.dep_cis <- function(...) {
  # Each part was adjusted by itself, and has only its own positions.
  bind_as_plain(list(...), "dep_cis")
}
