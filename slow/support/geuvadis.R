# Chromosome 22 of GEUVADIS (Lappalainen et al. 2013), as Debian's qtltools-example has it. QTLTOOLS_EXAMPLES
# may name another copy of its archive.

# The folder of its files.
geuvadis_folder <- function() {
  folder <- file.path(tempdir(), "geuvadis")
  if (!dir.exists(folder)) {
    utils::untar(Sys.getenv("QTLTOOLS_EXAMPLES", "/usr/share/doc/qtltools/examples/examples.tar.xz"), exdir = folder)
  }
  folder
}

# Expression, allele counts and covariates, with people in rows.
read_geuvadis <- function() {
  read <- function(name, ...) {
    data.table::fread(cmd = paste("gzip -dc", shQuote(file.path(geuvadis_folder(), name))), data.table = FALSE, ...)
  }
  bed <- read("genes.50percent.chr22.bed.gz")
  people <- names(bed)[-(1:6)]
  calls <- as.matrix(read("genotypes.chr22.vcf.gz", skip = "#CHROM")[people])
  kinds <- unique(c(calls))
  counts <- as.numeric(substr(kinds, 1, 1)) + as.numeric(substr(kinds, 3, 3))
  list(
    genes = `colnames<-`(t(bed[people]), bed[[4]]),
    genotypes = t(matrix(counts[match(calls, kinds)], nrow(calls), dimnames = list(NULL, people))),
    covariates = t(read("genes.covariates.pc50.txt.gz")[people])
  )
}
