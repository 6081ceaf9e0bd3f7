# A nonlinear graph on five nodes, a -> c <- b and c -> d -> e, and how often a search recovers it.

draw_graph <- function(n) {
  data <- data.frame(a = rnorm(n), b = rnorm(n))
  data$c <- 1.5 * (abs(data$a) - abs(data$b)) + rnorm(n, sd = 0.6)
  data$d <- 2 * cos(data$c) + rnorm(n, sd = 0.7)
  data$e <- (data$d - 0.7)^2 / 2 + rnorm(n, sd = 0.7)
  data
}

# `distances(data)` gives the Hamming distances from the truth by rankdep's test and by the package's Gaussian one.
check_recovery <- function(package, distances) {
  set.seed(1)
  found <- replicate(20, distances(draw_graph(500)))
  recovered <- rowSums(found == 0)
  cat(package, format(packageVersion(package)), "on", R.version.string, "\n")
  print(cbind(`recovered of 20` = recovered, `mean Hamming distance` = rowMeans(found)))
  stopifnot(recovered[["rankdep"]] >= 15, recovered[["gaussian"]] == 0)
}
