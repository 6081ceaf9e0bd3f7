# Speed and memory of tests and screens given a continuous z, beside KCI.
source("benches/support/timing.R")
source("slow/support/conditional-laws.R")
source("slow/support/conditional-rivals.R")
options(cli.progress_show_after = Inf)

set.seed(1)
rivals <- run_rivals(replicate(3, draw_suite("linear", 2000, 3, 0), FALSE), rival_python(), parallel::detectCores())

for (n in c(2000, 1e5)) {
  for (coupling in c(0, 0.7)) {
    data <- draw_suite("linear", n, 3, coupling)
    job <- sprintf("`dep_test()`, n = %d, 3 columns of z, B = 999, %s", n, if (coupling) "dependent" else "null")
    seconds <- best_seconds(function() dep_test(data$x, data$y, data$z, B = 999))
    report(job, seconds, if (n == 2000) "KCI", rivals["seconds", "KCI"])
  }
}
cat("Peak memory:", peak_gigabytes(), "GB\n")

study <- all_data()
phenotypes <- list(lineage = substr(study$sheet$BT, 1, 1), `1636_g_at` = study$genes[, "1636_g_at"])
for (name in names(phenotypes)) {
  screen <- function() suppressMessages(dep_screen(study$genes, phenotypes[[name]], study$sheet[c("age", "sex")]))
  race(paste("`dep_screen()`, ALL's 12,625 probes against", name, "given age and sex"), screen)
}
