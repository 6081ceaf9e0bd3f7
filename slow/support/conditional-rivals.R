# KCI and RCIT from the Python package causal-learn.

# A Python that has causal-learn: RANKDEP_PYTHON, or one that is set up under target/.
rival_python <- function() {
  # R's own library path can hand Python the wrong shared libraries.
  Sys.unsetenv("LD_LIBRARY_PATH")
  python <- Sys.getenv("RANKDEP_PYTHON", "target/causal-learn/bin/python")
  has_package <- function() {
    file.exists(python) && system2(python, c("-c", shQuote("import causallearn")), stderr = FALSE) == 0
  }
  if (!nzchar(Sys.getenv("RANKDEP_PYTHON")) && !has_package()) {
    system2("python3", c("-m", "venv", "target/causal-learn"))
    system2(python, c("-m", "pip", "install", "--quiet", "causal-learn==0.1.4.*"))
  }
  if (!has_package()) {
    stop("Install python3 with its venv module, or set RANKDEP_PYTHON to a Python that has causal-learn.")
  }
  python
}

# A matrix of each rival's rejection rate and median seconds on `draws`, a list of list(x, y, z).
run_rivals <- function(draws, python, threads = 1) {
  file <- tempfile()
  on.exit(unlink(file))
  writeBin(unlist(draws, use.names = FALSE), file)
  arguments <- c("slow/support/conditional-rivals.py", file, length(draws), length(draws[[1]]$x))
  lines <- system2(python, arguments, stdout = TRUE, env = paste0(c("OMP", "OPENBLAS"), "_NUM_THREADS=", threads))
  matrix(scan(text = lines, quiet = TRUE), 2, dimnames = list(c("rejected", "seconds"), c("KCI", "RCIT")))
}
