# Learns a nonlinear five-node graph with bnlearn's PC, by rankdep's test and by its own Gaussian one.
truth <- bnlearn::model2network("[a][b][c|a:b][d|c][e|d]")

draw <- function(n) {
  data <- data.frame(a = rnorm(n), b = rnorm(n))
  data$c <- 1.5 * (abs(data$a) - abs(data$b)) + rnorm(n, sd = 0.6)
  data$d <- 2 * cos(data$c) + rnorm(n, sd = 0.7)
  data$e <- (data$d - 0.7)^2 / 2 + rnorm(n, sd = 0.7)
  data
}

set.seed(1)
distances <- replicate(20, {
  data <- draw(500)
  learned <- list(
    rankdep = bnlearn::pc.stable(data, test = "custom-test", fun = rankdep::bnlearn_test, alpha = 0.01),
    gaussian = bnlearn::pc.stable(data, test = "cor", alpha = 0.01)
  )
  vapply(learned, bnlearn::shd, 0, true = truth)
})
recovered <- rowSums(distances == 0)
cat("bnlearn", format(packageVersion("bnlearn")), "on", R.version.string, "\n")
print(cbind(`recovered of 20` = recovered, `mean Hamming distance` = rowMeans(distances)))
stopifnot(recovered[["rankdep"]] >= 15, recovered[["gaussian"]] == 0)
