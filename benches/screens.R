source("benches/support/timing.R")
options(cli.progress_show_after = Inf)
set.seed(1)
all <- all_data()
genes <- all$genes
is_t <- substr(all$sheet$BT, 1, 1) == "T"

rdc_seconds <- best_seconds(function() dep_screen(genes, method = "rdc", top = 1e5))
cat("Peak memory so far:", peak_gigabytes(), "GB\n")
seconds <- best_seconds(
  auto = function() dep_screen(genes, top = 1e5), cor = function() cor(genes), blas = function() crossprod(scale(genes))
)
report("ALL, all pairs, RDC, `top = 1e5`", rdc_seconds, "`cor()`", seconds[["cor"]])
report("ALL, all pairs, multiscale, `top = 1e5`", seconds[["auto"]], "`cor()`", seconds[["cor"]])
report("ALL, all pairs, RDC, `top = 1e5`", rdc_seconds, "`crossprod(scale(x))`", seconds[["blas"]])

max_t <- function() utils::capture.output(multtest::mt.maxT(t(genes), as.integer(is_t), test = "wilcoxon", B = 9999))
seconds <- best_seconds(
  rival = max_t,
  plain = function() dep_screen(genes, is_t, tail = FALSE),
  tails = function() dep_screen(genes, is_t),
  max_t = function() dep_screen(genes, is_t, method = "rdc", adjust = "maxT")
)
report("ALL against lineage, `tail = FALSE`", seconds[["plain"]], "`mt.maxT`", seconds[["rival"]])
report("ALL against lineage", seconds[["tails"]], "`mt.maxT`", seconds[["rival"]])
report("ALL against lineage, RDC, max-T", seconds[["max_t"]], "`mt.maxT`", seconds[["rival"]])
race("ALL against a probe", function() dep_screen(genes, genes[, "1636_g_at"]))
