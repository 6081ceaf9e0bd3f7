# Real genes found at a false discovery rate of 5%, beside Spearman's and Wilcoxon's tests. SEED picks the probes.
source("benches/support/timing.R")
set.seed(as.integer(Sys.getenv("SEED", 1)))
options(cli.progress_show_after = Inf)
all <- all_data()
suppressMessages(data("bladderdata", package = "bladderbatch"))
subtype <- factor(all$sheet$mol.biol, c("BCR/ABL", "NEG"))
phenotypes <- c(
  list(lineage = factor(substr(all$sheet$BT, 1, 1)), `BCR/ABL or NEG` = subtype),
  as.data.frame(all$genes[, c("1636_g_at", "38319_at", "40202_at", "1000_at")])
)

# The p-values of `cor.test()` and `wilcox.test()` without their exact options, for all genes at once.
classical_p <- function(y, genes) {
  known <- !is.na(y)
  n <- sum(known)
  r <- drop(cor(apply(genes[known, ], 2, rank), rank(y[known])))
  2 * if (is.factor(y)) pnorm(-abs(r) * sqrt(n - 1)) else pt(-abs(r) * sqrt((n - 2) / pmax(0, 1 - r^2)), n - 2)
}
compare <- function(y, genes) {
  classical <- classical_p(y, genes)
  screen <- dep_screen(genes, y)
  ours <- screen$x[screen$adj.p.value <= 0.05]
  c(multiscale = length(ours), classical = sum(p.adjust(classical, "BH") <= 0.05), new = sum(classical[ours] > 0.05))
}
counts <- t(vapply(phenotypes, compare, numeric(3), all$genes))
print(counts)
stopifnot(counts[, 1] >= 0.9 * counts[, 2], sum(counts[, 3]) > 0)

for (genes in list(all$genes, t(Biobase::exprs(bladderEset)))) {
  drawn <- t(vapply(as.data.frame(genes[, sample(ncol(genes), 30)]), compare, numeric(3), genes))
  shares <- drawn[, 1] / drawn[, 2]
  print(round(quantile(shares), 3))
  print(drawn[shares < 0.9, , drop = FALSE])
  stopifnot(median(shares) >= 0.98)
}
