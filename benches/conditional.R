# Speed and memory of tests and screens given a continuous z, beside limma and KCI.
source("benches/support/timing.R")
source("slow/support/conditional-laws.R")
source("slow/support/conditional-rivals.R")
options(cli.progress_show_after = Inf)
set.seed(1)

z <- normal_z(500, 10)
y <- rnorm(500)
genes <- matrix(rnorm(2e5 * 10, sd = 0.3), 2e5) %*% t(z) + rnorm(1e8)
screen <- function() dep_screen(genes, y, z, features = "rows")
linear <- function() by_limma(genes, cbind(1, y, z))
race("`dep_screen()`, 200,000 features × 500 samples, 10 covariates", screen, "limma", linear)
genes[cbind(sample(2e5, 2e4), sample(500, 2e4, replace = TRUE))] <- NA
race("The same, with a missing value in a tenth of the features", screen)
rm(genes)

study <- all_data()
patients <- complete.cases(study$sheet[c("age", "sex")])
probes <- study$genes[patients, ]
sheet <- study$sheet[patients, ]
z <- sheet[c("age", "sex")]
lineage <- substr(sheet$BT, 1, 1)
race(
  "ALL against lineage, given age and sex", function() dep_screen(probes, lineage, z),
  "limma", function() by_limma(t(probes), model.matrix(~ lineage + age + sex, sheet))
)
race(
  "All pairs of ALL given age and sex, `top = 1e5`", function() dep_screen(probes, z = z, top = 1e5),
  "without `z`", function() dep_screen(probes, top = 1e5)
)

for (n in c(2000, 1e5)) {
  for (law in c("linear", "sine")) {
    data <- draw_suite(law, n, 3, 0.7)
    race(sprintf("`dep_test()`, n = %d, 3 covariates, %s in them", n, law), function() dep_test(data$x, data$y, data$z))
  }
}
data <- draw_suite("linear", 2000, 3, 0)
rivals <- run_rivals(list(data), rival_python(), parallel::detectCores())
seconds <- best_seconds(function() dep_test(data$x, data$y, data$z, "chs", B = 999))
report("`dep_test()` by CHS, n = 2000, B = 999", seconds, "KCI", rivals["seconds", "KCI"])
