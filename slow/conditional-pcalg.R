# Learns a graph with the real pcalg, which is on CRAN but in neither Debian nor conda-forge.
source("slow/support/conditional-graph.R")
if (!requireNamespace("pcalg", quietly = TRUE)) {
  stop("Install the R package pcalg, as with `BiocManager::install(\"pcalg\")`.")
}

truth <- graph::ftM2graphNEL(cbind(c("a", "b", "c", "d"), c("c", "c", "d", "e")), V = letters[1:5])
# By default pcalg orients by the first set that passes, which a weak dependence can mislead.
check_recovery("pcalg", function(data) {
  learn <- function(...) pcalg::pc(..., alpha = 0.01, labels = names(data))
  by_majority <- function(...) learn(..., maj.rule = TRUE, solve.confl = TRUE, u2pd = "relaxed")
  learned <- list(
    rankdep = by_majority(list(data = data), rankdep::pcalg_test),
    `rankdep, first set` = learn(list(data = data), rankdep::pcalg_test),
    gaussian = by_majority(list(C = cor(data), n = nrow(data)), pcalg::gaussCItest)
  )
  vapply(learned, pcalg::shd, 0, truth)
})
