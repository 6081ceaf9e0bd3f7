# Runs support/conditional-bnlearn.R with the real bnlearn. Its current versions need a newer R than
# rankdep does, so if it is not installed, conda-forge's R is used: the environment in
# RANKDEP_BNLEARN_ENV, or one that micromamba sets up under target/.
script <- "slow/support/conditional-bnlearn.R"

run_in_conda <- function(prefix) {
  if (!nzchar(Sys.which("micromamba"))) {
    stop("Install the R package bnlearn, or micromamba, which will fetch it from conda-forge.")
  }
  if (!dir.exists(file.path(prefix, "lib/R/library/bnlearn"))) {
    packages <- "r-bnlearn r-cli r-parallelly r-utf8"
    stopifnot(system2("micromamba", c("create -y -q -c conda-forge -p", shQuote(prefix), packages)) == 0)
  }
  # A tarball builds apart from the checkout, whose target/ belongs to this R.
  work <- tempfile()
  dir.create(work)
  package <- normalizePath("rpkg")
  system(paste("cd", shQuote(work), "&& R CMD build --no-build-vignettes", shQuote(package)))
  Sys.unsetenv(grep("^R_", names(Sys.getenv()), value = TRUE))
  in_conda <- function(...) {
    stopifnot(system2("micromamba", c("run -p", shQuote(prefix), ...), env = paste0("R_LIBS=", shQuote(work))) == 0)
  }
  in_conda("R CMD INSTALL -l", shQuote(work), shQuote(Sys.glob(file.path(work, "rankdep_*.tar.gz"))))
  in_conda("Rscript", script)
}

if (requireNamespace("bnlearn", quietly = TRUE)) {
  source(script)
} else {
  run_in_conda(Sys.getenv("RANKDEP_BNLEARN_ENV", file.path(getwd(), "target/bnlearn")))
}
