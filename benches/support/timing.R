# Shared by the benchmarks. The machine may be noisy, so rivals take turns and the best time counts.
suppressMessages(library(rankdep))

# Seconds for one call of each function. Quick ones are repeated to fill about a tenth of a second.
best_seconds <- function(..., rounds = 5, patience = 6) {
  jobs <- list(...)
  clock <- function(job, times) {
    start <- Sys.time()
    for (i in seq_len(times)) job()
    as.double(Sys.time() - start, units = "secs") / times
  }
  best <- vapply(jobs, clock, 0, 1)
  for (round in seq_len(rounds)) {
    for (j in which(best * round < patience / 2)) {
      best[j] <- min(best[j], clock(jobs[[j]], ceiling(0.1 / best[j])))
    }
  }
  best
}

duration <- function(seconds) {
  unit <- findInterval(seconds, c(1e-3, 1)) + 1
  paste(signif(seconds * c(1e6, 1e3, 1)[unit], 3), c("µs", "ms", "s")[unit])
}

# One row of a Markdown table: the job, our time, and a rival's with the ratio.
report <- function(job, ours, rival = NULL, theirs = NULL) {
  beside <- if (is.null(rival)) c("", "", "") else c(rival, duration(theirs), paste0(signif(theirs / ours, 3), "×"))
  cat("|", paste(c(job, duration(ours), beside), collapse = " | "), "|\n")
}

race <- function(job, ours, rival = NULL, theirs = NULL) {
  seconds <- if (is.null(rival)) best_seconds(ours) else best_seconds(ours, theirs)
  report(job, seconds[1], rival, seconds[2])
  invisible(seconds)
}

# The process's peak memory so far, on Linux.
peak_gigabytes <- function() {
  status <- readLines("/proc/self/status")
  round(as.double(gsub("\\D", "", grep("VmHWM", status, value = TRUE))) / 2^20, 2)
}

all_data <- function() {
  store <- new.env()
  suppressMessages(utils::data("ALL", package = "ALL", envir = store))
  list(genes = t(Biobase::exprs(store$ALL)), sheet = Biobase::pData(store$ALL))
}

# presto, MatrixEQTL and HHG are not in Debian, so they race only where they are installed.
if_installed <- function(package) if (requireNamespace(package, quietly = TRUE)) package

# Of matrices with samples in rows.
matrix_eqtl <- function(genotypes, genes, covariates = NULL, model = MatrixEQTL::modelLINEAR) {
  sliced <- function(values) MatrixEQTL::SlicedData$new(t(values))$ResliceCombined(1000)
  suppressMessages(MatrixEQTL::Matrix_eQTL_engine(
    sliced(genotypes), sliced(genes), if (is.null(covariates)) MatrixEQTL::SlicedData$new() else sliced(covariates),
    output_file_name = NULL, pvOutputThreshold = 1e-5, useModel = model, verbose = FALSE
  ))
}

# limma's whole table for the second column of a `design`.
by_limma <- function(rows, design) limma::topTable(limma::eBayes(limma::lmFit(rows, design)), 2, Inf)
