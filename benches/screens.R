source("benches/support/timing.R")
options(cli.progress_show_after = Inf)
set.seed(1)
all <- all_data()
genes <- all$genes
is_t <- substr(all$sheet$BT, 1, 1) == "T"

# RDC's time varies with its random features, so each call draws the same.
all_pairs <- function(...) function() withr::with_seed(1, dep_screen(genes, top = 1e5, ...))
seconds <- best_seconds(all_pairs(), all_pairs(method = "rdc"), function() crossprod(scale(genes)), patience = 40)
report("ALL, all pairs, `top = 1e5`", seconds[1], "`crossprod(scale(x))`", seconds[3])
report("The same by RDC", seconds[2], "`crossprod(scale(x))`", seconds[3])

max_t <- function() utils::capture.output(multtest::mt.maxT(t(genes), as.integer(is_t), test = "wilcoxon", B = 9999))
rows <- t(genes)
seconds <- best_seconds(
  permuted = max_t,
  linear = function() by_limma(rows, cbind(1, is_t)),
  plain = function() dep_screen(genes, is_t, tail = FALSE),
  tails = function() dep_screen(genes, is_t),
  max_t = function() dep_screen(genes, is_t, adjust = "maxT")
)
report("ALL against lineage", seconds[["tails"]], "limma", seconds[["linear"]])
report("The same with `tail = FALSE`", seconds[["plain"]], "limma", seconds[["linear"]])
report("The same with max-T", seconds[["max_t"]], "`multtest::mt.maxT()`", seconds[["permuted"]])
probe <- genes[, "1636_g_at"]
race("ALL against a probe", function() dep_screen(genes, probe), "limma", function() by_limma(rows, cbind(1, probe)))
