# Other tools on GEUVADIS. Each function returns seconds.
source("slow/support/python.R")

geuvadis_files <- function() {
  names <- c("genotypes.chr22.vcf.gz", "genes.50percent.chr22.bed.gz", "genes.covariates.pc50.txt.gz")
  file.path(geuvadis_folder(), names)
}

# It has no threads, so each core takes a chunk.
qtltools_seconds <- function() {
  cores <- parallel::detectCores()
  chunk <- function(number) {
    inputs <- rbind(c("--vcf", "--bed", "--cov"), geuvadis_files())
    system2("QTLtools", c("cis", inputs, "--permute 1000 --chunk", number, cores, "--out", tempfile()), FALSE)
  }
  seconds <- system.time(statuses <- parallel::mclapply(seq_len(cores), chunk, mc.cores = cores))[["elapsed"]]
  stopifnot(unlist(statuses) == 0)
  seconds
}

# From PLINK's files, which it reads fastest, and without the time that Python takes to start.
tensorqtl_seconds <- function() {
  files <- geuvadis_files()
  system2("plink2", c("--vcf", files[1], "--make-bed --out", prefix <- tempfile()), FALSE)
  python <- python_with("tensorqtl", c("tensorqtl==1.0.*", "pandas-plink"))
  lines <- system2(python, c("-W ignore benches/support/map_cis.py", prefix, files[-1]), stdout = TRUE)
  as.double(utils::tail(lines, 1))
}
