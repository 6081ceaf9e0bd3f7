# Lints every R file of the project, and fails on any finding.
options(lintr.linter_file = normalizePath(".lintr"))
r_files <- function(...) list.files(c(...), "[.](R|Rmd)$", recursive = TRUE, full.names = TRUE)
findings <- function(files) unlist(parallel::mclapply(files, lintr::lint), recursive = FALSE)

package <- r_files("rpkg/R")
lints <- findings(package)

# Scripts and tests also see what they source.
lines <- unlist(lapply(Sys.glob(c("benches/*.R", "slow/*.R")), readLines))
sourced <- sub('^source\\("(.*)"\\)$', "\\1", grep("^source\\(", lines, value = TRUE))
for (file in unique(c(Sys.glob("rpkg/tests/testthat/helper-*.R"), sourced))) source(file)
others <- setdiff(normalizePath(r_files("rpkg", "scripts", "benches", "slow", "vignettes")), normalizePath(package))
lints <- c(lints, findings(others))

for (lint in lints) cat(sprintf("%s:%d: %s\n", lint$filename, lint$line_number, lint$message))
cat("lintr:", length(package) + length(others), "files,", length(lints), "findings\n")
quit(status = as.integer(length(lints) > 0))
