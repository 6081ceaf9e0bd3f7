# Saves results of the installed release, and what it shows for them, for tests/testthat/test-stored.R.
# Run it once for each release, from rpkg/.
library(rankdep)
source("tests/testthat/helper-plots.R")
source("tests/testthat/helper-stored.R")
set.seed(1)
genes <- all_leukemia$expression[1:40, 1:14]
patients <- all_leukemia$samples[1:40, ]
visits <- data.frame(day = as.Date("2020-01-01") + 1:40, site = c("a", "b"), gene = genes[, 1])
results <- list(
  test = dep_test(genes[, 1], genes[, 2], patients$sex, B = 199),
  phenotype = dep_screen(cbind(genes, flat = 1), patients$age, B = 999),
  pairs = dep_screen(genes, method = "rdc", top = 20, B = 999),
  joint = dep_screen_joint(genes[, 1:3], genes[, 4:6], patients$age, B = 999),
  fit = rdc_fit(visits[c("site", "gene")], visits$day, ncomp = 2)
)
new_data <- list(x = visits[c(3, 8, 30), c("site", "gene")], y = visits$day[c(3, 8, 30)])
stored <- list(results = results, new_data = new_data, shown = lapply(results, shown_for, new_data))
saveRDS(stored, paste0("tests/testthat/stored/", packageVersion("rankdep"), ".rds"), compress = "xz")
