# The size of the conditional test at the 5% level, with DRAWS draws a cell, by METHOD.
source("slow/support/conditional-laws.R")
method <- Sys.getenv("METHOD", "auto")
draws <- as.integer(Sys.getenv("DRAWS", 1000))
sizes <- as.integer(strsplit(Sys.getenv("SIZES", "50,200,1000"), ",")[[1]])

# CHS's tail takes long, and plays no part at 5%.
size <- function(draws) {
  suppressMessages(if (method == "chs") rejection_rate(draws, method, B = 199, tail = FALSE) else rejection_rate(draws, method))
}

report <- function(title, sizes) {
  cat(sprintf("\n%s: mean %.4f, worst %.3f (%s)\n", title, mean(sizes), max(sizes), names(which.max(sizes))))
  print(round(sizes, 3))
  mean(sizes) <= 0.055 && max(sizes) <= 0.08
}

holds <- logical()
for (n in sizes) {
  groups <- list(
    `suite and strong confounding` = c(suite_cells(null_laws, n, 0), confounded_cells(n)),
    `further nulls` = c(applied_cells(n), awkward_cells(n), if (n == 200) real_covariate_cells()),
    # CHS needs over 3 samples for each column.
    designs = design_cells(n)[if (method == "chs" && n < 60) -1 else TRUE],
    `held out` = held_out_cells(n)
  )
  for (name in names(groups)) {
    title <- paste0("n = ", n, ", ", name)
    holds[title] <- report(title, for_each_cell(groups[[name]], paste0("null", n), draws, size))
  }
}
# Fifty samples cannot show the curves of the held-out law `friedman`, which docs/conditional.md reports.
stopifnot(holds[names(holds) != "n = 50, held out"])
