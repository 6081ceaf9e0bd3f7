source("slow/support/conditional-graph.R")

check_recovery("bnlearn", function(data) {
  learned <- list(
    rankdep = bnlearn::pc.stable(data, test = "custom-test", fun = rankdep::bnlearn_test, alpha = 0.01),
    gaussian = bnlearn::pc.stable(data, test = "cor", alpha = 0.01)
  )
  vapply(learned, bnlearn::shd, 0, true = bnlearn::model2network("[a][b][c|a:b][d|c][e|d]"))
})
