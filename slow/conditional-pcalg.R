# Learns a graph with the real pcalg, which is on CRAN but in neither Debian nor conda-forge.
source("slow/support/conditional-graph.R")
if (!requireNamespace("pcalg", quietly = TRUE)) {
  stop("Install the R package pcalg, as with `BiocManager::install(\"pcalg\")`.")
}

truth <- graph::ftM2graphNEL(cbind(c("a", "b", "c", "d"), c("c", "c", "d", "e")), V = letters[1:5])
check_recovery("pcalg", function(data) {
  learned <- list(
    rankdep = pcalg::pc(list(data = data), rankdep::pcalg_test, alpha = 0.01, labels = names(data)),
    gaussian = pcalg::pc(list(C = cor(data), n = nrow(data)), pcalg::gaussCItest, alpha = 0.01, labels = names(data))
  )
  vapply(learned, pcalg::shd, 0, truth)
})
