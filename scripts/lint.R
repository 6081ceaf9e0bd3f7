# Lints every R file of the project, and fails on any finding.
files <- list.files(
  c("rpkg", "scripts", "benches", "slow", "vignettes"), "[.](R|Rmd)$",
  recursive = TRUE, full.names = TRUE
)
options(lintr.linter_file = normalizePath(".lintr"))
files <- files[!duplicated(normalizePath(files))]
lints <- unlist(parallel::mclapply(files, lintr::lint), recursive = FALSE)
for (lint in lints) cat(sprintf("%s:%d: %s\n", lint$filename, lint$line_number, lint$message))
cat("lintr:", length(files), "files,", length(lints), "findings\n")
quit(status = as.integer(length(lints) > 0))
