# Real genes found at a false discovery rate of 5%, beside Spearman's and Wilcoxon's tests.
source("benches/support/timing.R")
set.seed(1)
all <- all_data()
subtype <- factor(all$sheet$mol.biol, c("BCR/ABL", "NEG"))
phenotypes <- c(
  list(lineage = factor(substr(all$sheet$BT, 1, 1)), `BCR/ABL or NEG` = subtype),
  as.data.frame(all$genes[, c("1636_g_at", "38319_at", "40202_at", "1000_at")])
)

compare <- function(y) {
  classical <- apply(all$genes, 2, function(gene) {
    if (is.factor(y)) {
      wilcox.test(gene ~ y, exact = FALSE)$p.value
    } else {
      cor.test(gene, y, method = "spearman", exact = FALSE)$p.value
    }
  })
  theirs <- names(which(p.adjust(classical, "BH") <= 0.05))
  screen <- dep_screen(all$genes, y)
  ours <- screen$x[screen$adj.p.value <= 0.05]
  c(multiscale = length(ours), classical = length(theirs), `missed by far` = sum(classical[ours] > 0.05))
}
counts <- t(vapply(phenotypes, compare, numeric(3)))
print(counts)
stopifnot(counts[, 1] >= 0.9 * counts[, 2], sum(counts[, 3]) > 0)

# Probes that had no part in choosing the test's constants.
drawn <- t(vapply(as.data.frame(all$genes[, sample(ncol(all$genes), 30)]), compare, numeric(3)))
shares <- drawn[, 1] / drawn[, 2]
print(round(quantile(shares), 2))
print(drawn[shares < 0.9, , drop = FALSE])
stopifnot(median(shares) >= 0.9)
