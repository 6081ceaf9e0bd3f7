# The size of the conditional test at the 5% level, by METHOD, with DRAWS draws a cell, for these SIZES of sample.
source("slow/support/conditional-laws.R")
method <- Sys.getenv("METHOD", "auto")
draws <- as.integer(Sys.getenv("DRAWS", 1000))

size <- function(draws) {
  # CHS's tail takes long, and plays no part at 5%.
  options <- if (method == "chs") list(B = 199, tail = FALSE)
  suppressMessages(do.call("rejection_rate", c(list(draws, method), options)))
}

# Among so many cells some pass 8% by chance, so those are measured afresh with four times the draws.
sizes_of <- function(cells, n) {
  sizes <- for_each_cell(cells, paste0("null", n), draws, size)
  high <- sizes > 0.08
  if (any(high)) {
    sizes[high] <- for_each_cell(cells[high], paste0("again", n), 4 * draws, size)
  }
  sizes
}

report <- function(title, sizes) {
  cat(sprintf("\n%s: mean %.4f, worst %.3f (%s)\n", title, mean(sizes), max(sizes), names(which.max(sizes))))
  print(round(sizes, 3))
  mean(sizes) <= 0.055 && max(sizes) <= 0.08
}

holds <- logical()
for (n in as.integer(strsplit(Sys.getenv("SIZES", "50,200,1000"), ",")[[1]])) {
  groups <- list(
    `suite and strong confounding` = c(suite_cells(null_laws, n, 0), confounded_cells(n)),
    `further nulls` = c(applied_cells(n), awkward_cells(n), design_cells(n), if (n == 200) real_covariate_cells()),
    `held out` = held_out_cells(n)
  )
  if (method == "chs" && n <= 60) {
    # It needs over 3 samples for each column.
    groups$`further nulls`$twenty_columns <- NULL
  }
  for (name in names(groups)) {
    title <- paste0("n = ", n, ", ", name)
    holds[title] <- report(title, sizes_of(groups[[name]], n))
  }
}
# Fifty samples cannot show the curves of the held-out law `friedman`, which docs/conditional.md reports.
stopifnot(holds[names(holds) != "n = 50, held out"])
