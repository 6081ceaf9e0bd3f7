#' Open a genotype file
#'
#' Opens a PLINK `.bed`, a VCF or a BCF, for [dep_cis()] or as the `x` of any screen. One pass checks the
#' file and lists its variants. Their values stay on disk until they are needed.
#'
#' Values count the alternative allele, which in a `.bim` is the first. A site with several alternative
#' alleles gives a variant for each, and a site with none is left out. A haploid call counts 0 or 1, where
#' PLINK stores 0 or 2. A call that is partly missing is `NA`.
#'
#' A variant without an ID is named `chr:start:ref:alt`. A repeated ID gets `:ref:alt`, and then a number
#' if that is not enough. Samples have their individual IDs or, if those repeat in a `.fam`, `FID_IID`.
#'
#' A screen of a file uses the samples that all its inputs have, matched by name.
#'
#' @param path A string. A `.bed` needs its `.bim` and `.fam` beside it, and may be given without its
#'   extension. A VCF may be plain or compressed by bgzip. It needs no index and need not be sorted.
#' @param min_maf A number: leave out variants whose minor allele is rarer than this, among all samples.
#' @param field A string: `"GT"` for the calls, `"DS"` for dosages, or `"auto"` for each sample's dosage
#'   if it has one, and otherwise its call.
#' @return A list of class `genotype_file`, with [dim()] and [dimnames()], and samples in rows. Indexing
#'   it as a matrix reads the values. `$variants` is a data frame of `id`, `chr`, `start`, `ref`, `alt` and
#'   `maf`, as [cis_pairs()] takes. The object can be saved, and works while the file keeps its path, size and date.
#' @examples
#' genotypes <- open_genotypes(system.file("extdata", "variants.vcf.gz", package = "rankdep"))
#' genotypes
#' genotypes[1:3, 1:4]
#' head(genotypes$variants)
#' @export
open_genotypes <- function(path, min_maf = 0, field = c("auto", "GT", "DS")) {
  if (!is.character(path) || length(path) != 1 || is.na(path)) {
    abort("`path` must be the path of one file, not ", describe(path), ".")
  }
  found <- Filter(function(own) utils::file_test("-f", own), paste0(sub("[.](bim|fam)$", "", path), c("", ".bed")))
  if (length(found) == 0) {
    abort("`path` names ", quoted(path), ", which is not a file.")
  }
  # A link's .bim lies beside the link, so only the folder is resolved.
  path <- file.path(normalizePath(dirname(found[1])), basename(found[1]))
  field <- check_choice(field, "field", c("auto", "GT", "DS"))
  file <- list(path = if (validUTF8(path)) path else enc2utf8(path), field = field)
  min_maf <- check_number(min_maf, "min_maf", 0, 0.5)
  stamp <- file_stamp(path)
  listed <- run_engine("catalogue", file, 1)
  listed$variants$id <- variant_names(listed$variants)
  kept <- which(min_maf == 0 | listed$variants$maf >= min_maf - 1e-12)
  if (length(kept) == 0) {
    abort("No variant of ", quoted(path), " has a minor allele frequency of `min_maf` = ", min_maf, " or more.")
  }
  with_variants(structure(c(file, list(stamp = stamp), listed), class = "genotype_file"), kept)
}

#' A file's size and time of change. Reordering a file's samples keeps its size.
#' @param path A string.
#' @noRd
file_stamp <- function(path) {
  c(file.size(path), as.double(file.mtime(path)))
}

#' A distinct name for each variant
#' @param variants A list of `id`, `chr`, `start`, `ref` and `alt`.
#' @noRd
variant_names <- function(variants) {
  ids <- variants$id
  is_missing <- !nzchar(ids)
  ids[is_missing] <- paste0(variants$chr[is_missing], ":", as_id(variants$start[is_missing]))
  needs_alleles <- is_missing | ids %in% ids[duplicated(ids)]
  ids[needs_alleles] <- paste(ids[needs_alleles], variants$ref[needs_alleles], variants$alt[needs_alleles], sep = ":")
  make.unique(ids)
}

#' Some variants' values in all samples, as a matrix without names
#' @param file A `genotype_file`.
#' @param which An integer vector of variants.
#' @noRd
read_genotypes <- function(file, which) {
  if (!identical(file_stamp(file$path), file$stamp)) {
    abort(quoted(file$path), " has changed or moved since it was opened. Call `open_genotypes()` again.")
  }
  arguments <- c(unclass(file)[c("path", "field")], lapply(file$places, `[`, which), samples = length(file$samples))
  run_engine("genotypes", arguments, 1, is_quick = TRUE)
}

#' The same file with only some of its variants
#' @inheritParams read_genotypes
#' @noRd
with_variants <- function(file, which) {
  file$variants <- list2DF(lapply(file$variants, `[`, which))
  file$places <- lapply(file$places, `[`, which)
  file
}

#' The numbers of samples and of variants
#' @param x A `genotype_file`.
#' @noRd
#' @export
dim.genotype_file <- function(x) {
  c(length(x$samples), nrow(x$variants))
}

#' The names of the samples and of the variants
#' @param x A `genotype_file`.
#' @noRd
#' @export
dimnames.genotype_file <- function(x) {
  list(x$samples, x$variants$id)
}

#' Read some values from the file
#' @param x A `genotype_file`.
#' @param i,j Vectors of names, positions or flags: the samples and the variants.
#' @param drop A flag, as for a matrix.
#' @noRd
#' @export
`[.genotype_file` <- function(x, i, j, drop = TRUE) {
  if (nargs() < 3 + !missing(drop)) {
    abort("Index a genotype file as a matrix, by samples and variants: `x[i, j]`.")
  }
  places <- function(index, names, what) {
    index <- if (is.factor(index)) as.character(index) else index
    found <- if (is.character(index)) match(index, names) else seq_along(names)[index]
    if (anyNA(found)) {
      abort("The file has no such ", what, if (is.character(index)) paste0(": ", quoted(index[is.na(found)])), ".")
    }
    found
  }
  rows <- places(if (missing(i)) TRUE else i, x$samples, "sample")
  columns <- places(if (missing(j)) TRUE else j, x$variants$id, "variant")
  values <- read_genotypes(x, columns)
  dimnames(values) <- list(x$samples, x$variants$id[columns])
  values[rows, , drop = drop]
}

#' Read the whole file
#' @param x A `genotype_file`.
#' @param ... Ignored.
#' @noRd
#' @export
as.matrix.genotype_file <- function(x, ...) {
  x[, , drop = FALSE]
}

#' Print a file's path and size
#' @inheritParams as.matrix.genotype_file
#' @noRd
#' @export
print.genotype_file <- function(x, ...) {
  writeLines(c(
    paste("Genotypes in", x$path),
    paste0(counted(nrow(x), "sample"), " and ", counted(ncol(x), "variant"), ", on ", quoted(unique(x$variants$chr), 5))
  ))
  invisible(x)
}
