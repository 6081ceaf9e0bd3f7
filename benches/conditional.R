# Speed and memory of tests and screens given a continuous z, beside KCI.
source("slow/support/conditional-laws.R")
source("slow/support/conditional-rivals.R")
library(rankdep)
options(cli.progress_show_after = Inf)

seconds <- function(work, repeats = 1) {
  median(replicate(repeats, system.time(work())[["elapsed"]]))
}

# The most memory that this process has held so far, where the system says.
peak_megabytes <- function() {
  status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status")
  c(as.numeric(gsub("\\D", "", grep("^VmHWM", status, value = TRUE))) / 1024, NA)[1]
}

set.seed(1)
kci <- run_rivals(replicate(3, draw_suite("linear", 2000, 3, 0), FALSE), rival_python(), parallel::detectCores())
cat(sprintf("KCI, n = 2000: %.2f s\n", kci["seconds", "KCI"]))

for (n in c(2000, 1e5)) {
  for (coupling in c(0, 0.7)) {
    data <- draw_suite("linear", n, 3, coupling)
    time <- seconds(function() dep_test(data$x, data$y, data$z, B = 999), repeats = if (n == 2000) 9 else 1)
    cat(sprintf(
      "dep_test, n = %d, 3 columns of z, B = 999, %s: %.3f s, %s\n", n, if (coupling) "dependent" else "null", time,
      if (n == 2000) sprintf("%.0f times KCI", kci["seconds", "KCI"] / time) else sprintf("%.0f MB", peak_megabytes())
    ))
  }
}

data("ALL", package = "ALL")
phenotypes <- list(lineage = substr(ALL$BT, 1, 1), `1636_g_at` = Biobase::exprs(ALL)["1636_g_at", ])
for (name in names(phenotypes)) {
  time <- system.time(found <- suppressMessages(dep_screen(ALL, phenotypes[[name]], c("age", "sex"))))[["elapsed"]]
  hits <- sum(found$adj.p.value <= 0.05)
  cat(sprintf("dep_screen, ALL's probes against %s given age and sex: %.1f s, %d hits\n", name, time, hits))
}
