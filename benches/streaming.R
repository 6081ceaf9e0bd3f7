# Screens of files too large for memory, and how evenly four workers share each kind of screen.
source("benches/support/timing.R")
source("rpkg/tests/testthat/helper-oracles.R")
options(cli.progress_show_after = Inf)
set.seed(1)

features <- as.double(Sys.getenv("FEATURES", "1e6"))
path <- tempfile(fileext = ".h5")
invisible(rhdf5::h5createFile(path))
chunk <- HDF5Array::getHDF5DumpChunkDim(as.integer(c(features, 1000)))
invisible(rhdf5::h5createDataset(path, "x", c(features, 1000), chunk = chunk, level = 0))
for (first in seq(1, features, by = chunk[1])) {
  rows <- first:min(first + chunk[1] - 1, features)
  rhdf5::h5write(matrix(runif(length(rows) * 1000), length(rows)), path, "x", index = list(rows, NULL))
}
# In a fresh process, so that the peak is the screen's own.
found <- callr::r(args = list(path, peak_gigabytes), function(path, peak_gigabytes) {
  x <- HDF5Array::HDF5Array(path, "x")
  seconds <- system.time(rankdep::dep_screen(x, stats::rnorm(1000), features = "rows"))[["elapsed"]]
  c(seconds, peak_gigabytes())
})
unlink(path)
report(paste(format(features, big.mark = ",", scientific = FALSE), "× 1,000 from HDF5, every row kept"), found[1])
cat("Peak memory:", found[2], "GB\n")

cells <- 20000
group <- rep_len(0:1, cells)
for (genes in c(1000, 4000, 16000)) {
  stored <- as_10x_file(Matrix::rsparsematrix(genes, cells, 0.05, rand.x = function(n) rep(1, n)))
  pass <- function() DelayedArray::blockApply(stored, dim, grid = DelayedArray::colAutoGrid(stored), as.sparse = TRUE)
  read <- function() {
    reader <- rankdep:::feature_reader(rankdep:::as_features(stored, "x", TRUE), seq_len(cells), tempfile())
    for (block in split(seq_len(genes), seq_len(genes) %/% 100)) reader(block)
  }
  race(paste("Reading", genes, "genes × 20,000 cells from a 10x file, as a screen does"), read, "one pass", pass)
}

# Each part runs alone on one thread, so its time is its work.
note_time <- function() times <<- c(times, proc.time()[["elapsed"]])
invisible(suppressMessages(trace("run_job", note_time, note_time, where = asNamespace("rankdep"), print = FALSE)))
four <- BiocParallel::SerialParam()
four$workers <- 4L
all <- all_data()
genes <- all$genes
is_t <- substr(all$sheet$BT, 1, 1) == "T"
kinds <- list(
  `a phenotype` = function(...) dep_screen(genes, is_t, ...),
  `a phenotype, tied features` = function(...) dep_screen(round(2 * genes[, 1:3000]), all$sheet$age, ...),
  `all pairs` = function(...) dep_screen(genes[, 1:5000], top = 1e4, ...),
  `all pairs, tied features` = function(...) dep_screen(round(genes[, 1:120]), method = "rdc", top = 100, ...),
  `listed pairs` = function(...) dep_screen(genes, pairs = cbind(rep(1:6000, each = 40), 6001 + 1:240000 %% 5987), ...),
  `max-T` = function(...) dep_screen(genes, is_t, adjust = "maxT", ...),
  conditional = function(...) dep_screen(genes[, 1:2000], is_t, all$sheet["age"], ...),
  joint = function(...) dep_screen_joint(genes[, 1:700], genes[, 701:1400], all$sheet$age, top = 1000, ...)
)
for (kind in names(kinds)) {
  times <- NULL
  suppressMessages(kinds[[kind]](BPPARAM = four, threads = 1))
  part_seconds <- diff(matrix(times, 2))
  cat("|", kind, "|", paste0(round(100 * part_seconds / sum(part_seconds)), "%", collapse = ", "), "|\n")
}
