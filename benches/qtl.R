# Cis-QTLs from files: GEUVADIS, its nominal p-values, and a simulated study of VARIANTS variants.
source("benches/support/timing.R")
source("slow/support/geuvadis.R")
source("benches/support/qtl-peers.R")
options(cli.progress_show_after = Inf)
set.seed(1)
parts <- strsplit(Sys.getenv("PARTS", "real,large"), ",")[[1]]

if ("real" %in% parts) {
  study <- open_geuvadis()
  from_files <- function() with(open_geuvadis(), dep_cis(genotypes, genes, positions, covariates))
  seconds <- best_seconds(from_files)
  report("`dep_cis()` on GEUVADIS, from the files", seconds, "tensorQTL", tensorqtl_seconds())
  report("The same", seconds, "QTLtools", qtltools_seconds())
  all_pairs <- function() with(study, dep_screen(genotypes, genes, covariates, max_p = 1e-5))
  linear <- function() with(study, matrix_eqtl(genotypes[rownames(genes), ], genes, covariates[rownames(genes), ]))
  race("All 52 million pairs, `max_p = 1e-5`", all_pairs, if_installed("MatrixEQTL"), linear)
  pairs <- cis_pairs(study$genotypes$variants, study$positions)
  race(
    paste("The", format(nrow(pairs), big.mark = ","), "cis pairs, `max_p = 1e-3`"),
    function() with(study, dep_screen(genotypes, genes, covariates, pairs = pairs, max_p = 1e-3))
  )
}

# Of 1,000 people, with a variant every 3,000 bases.
write_bed <- function(count, prefix) {
  bytes <- as.matrix(expand.grid(rep(list(c(0, 2, 3)), 4)))
  chances <- apply(matrix(c(0.09, NA, 0.42, 0.49)[bytes + 1], 81), 1, prod)
  calls <- sample(as.raw(bytes %*% 4^(0:3)), 250 * count, TRUE, chances)
  writeBin(c(as.raw(c(0x6c, 0x1b, 1)), calls), paste0(prefix, ".bed"))
  sites <- sprintf("%d v%d 0 %d G A", 0:(count - 1) %/% 5e4 + 1, 1:count, 0:(count - 1) %% 5e4 * 3000 + 1)
  writeLines(sites, paste0(prefix, ".bim"))
  writeLines(sprintf("0 p%d 0 0 0 -9", 1:1000), paste0(prefix, ".fam"))
}

for (count in if ("large" %in% parts) as.double(Sys.getenv("VARIANTS", "1e6")) / c(4, 1)) {
  write_bed(count, prefix <- tempfile())
  # In a fresh process, so that the peak is the screen's own.
  found <- callr::r(args = list(prefix, count / 200, peak_gigabytes), function(prefix, genes, peak_gigabytes) {
    values <- matrix(stats::rnorm(1000 * genes), 1000, dimnames = list(NULL, paste0("g", 1:genes)))
    seconds <- system.time({
      file <- rankdep::open_genotypes(prefix)
      positions <- transform(file$variants[sample(ncol(file), genes), ], id = colnames(values))
      rankdep::dep_cis(file, values, positions, matrix(stats::rnorm(1e4), 1000), checkpoint = tempfile())
    })
    c(seconds[["elapsed"]], peak_gigabytes())
  })
  unlink(paste0(prefix, "*"))
  sizes <- format(c(count, count / 200), big.mark = ",", scientific = FALSE, trim = TRUE)
  report(paste("1,000 people,", sizes[1], "variants,", sizes[2], "genes, 10 covariates, with a checkpoint"), found[1])
  cat("Peak memory:", found[2], "GB\n")
}
