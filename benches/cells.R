# Markers, gradients and co-expression in single cells, beside presto. CELLS sets the size of the larger file.
source("benches/support/timing.R")
source("rpkg/tests/testthat/helper-oracles.R")
source("slow/support/counts.R")
options(cli.progress_show_after = Inf)
set.seed(1)
parts <- strsplit(Sys.getenv("PARTS", "memory,files"), ",")[[1]]
cells <- pbmc_cells()
colnames(cells$counts) <- NULL
quietly <- function(call) function() suppressMessages(eval(call, globalenv()))

if ("memory" %in% parts) {
  drawn <- sample(3774, 5e4, replace = TRUE)
  counts <- cells$counts[, drawn]
  type <- cells$type[drawn]
  normalised <- log_normalised(counts)
  pseudotime <- as.integer(type) + rnorm(5e4)
  batch <- factor(sample(8, 5e4, replace = TRUE))
  expressed <- cells$counts[order(-Matrix::rowSums(cells$counts))[1:2000], ]
  calls <- expression(
    dep_markers(counts, type), dep_markers(normalised, type), dep_markers(counts, type, depth = FALSE),
    dep_markers(normalised, type, depth = FALSE), dep_markers(counts, type, batch),
    dep_screen(counts, pseudotime, features = "rows"), dep_screen(expressed, features = "rows", top = 1e4)
  )
  by_presto <- if (!is.null(if_installed("presto"))) quietly(quote(presto::wilcoxauc(normalised, type)))
  seconds <- do.call(best_seconds, c(lapply(calls, quietly), by_presto, rounds = 1, patience = 16))
  for (j in seq_along(calls)) {
    report(paste0("`", deparse(calls[[j]]), "`"), seconds[j], if (j <= 5 && !is.null(by_presto)) "presto", seconds[8])
  }
}

for (count in if ("files" %in% parts) as.double(Sys.getenv("CELLS", "5e5")) / c(10, 1)) {
  drawn <- sample(3774, count, replace = TRUE)
  path <- tempfile(fileext = ".h5")
  as_10x_file(cells$counts[, drawn], path)
  # In a fresh process, so that the peak is the screen's own.
  found <- callr::r(args = list(path, cells$type[drawn], peak_gigabytes), function(path, type, peak_gigabytes) {
    x <- HDF5Array::TENxMatrix(path, "matrix")
    c(system.time(rankdep::dep_markers(x, type))[["elapsed"]], peak_gigabytes())
  })
  unlink(path)
  report(paste("Markers in", format(count, big.mark = ",", scientific = FALSE), "cells from a 10x file"), found[1])
  cat("Peak memory:", found[2], "GB\n")
}
