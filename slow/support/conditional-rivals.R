# KCI and RCIT from the Python package causal-learn.
source("slow/support/python.R")

rival_python <- function() python_with("causallearn", "causal-learn==0.1.4.*")

# A matrix of each rival's rejection rate and median seconds on `draws`, a list of list(x, y, z).
run_rivals <- function(draws, python, threads = 1) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(unlist(draws, use.names = FALSE), file)
  arguments <- c("slow/support/conditional-rivals.py", file, length(draws), length(draws[[1]]$x))
  lines <- system2(python, arguments, stdout = TRUE, env = paste0(c("OMP", "OPENBLAS"), "_NUM_THREADS=", threads))
  matrix(scan(text = lines, quiet = TRUE), 2, dimnames = list(c("rejected", "seconds"), c("KCI", "RCIT")))
}
