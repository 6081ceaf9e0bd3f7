# The size of the conditional test at the 5% level, with 1,000 draws a cell.
source("slow/support/conditional-laws.R")

report <- function(title, sizes) {
  cat(sprintf("\n%s: mean %.4f, worst %.3f (%s)\n", title, mean(sizes), max(sizes), names(which.max(sizes))))
  print(round(sizes, 3))
  mean(sizes) <= 0.055 && max(sizes) <= 0.08
}

holds <- logical()
for (n in c(50, 200, 1000)) {
  groups <- list(
    `suite and strong confounding` = c(suite_cells(null_laws, n, 0), confounded_cells(n)),
    `further nulls` = c(applied_cells(n), awkward_cells(n), if (n == 200) real_covariate_cells())
  )
  for (name in names(groups)) {
    title <- paste0("n = ", n, ", ", name)
    holds[title] <- report(title, for_each_cell(groups[[name]], paste0("null", n), 1000, rejection_rate))
  }
}
stopifnot(holds)
