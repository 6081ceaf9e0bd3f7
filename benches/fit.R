# Timings of rdc_fit() and dep_select() on one thread, as CPU time. slow/images.R has the image experiment.
library(rankdep)
options(rankdep.threads = 1)
set.seed(1)

report <- function(label, call) {
  seconds <- sum(system.time(result <- call)[c("user.self", "sys.self")])
  cat(sprintf("%-62s %7.2f s\n", label, seconds))
  invisible(result)
}

x <- runif(1e6)
y <- cos(6 * x) + rnorm(1e6)
fit <- report("rdc_fit, n = 1,000,000, one column a side", rdc_fit(x, y))
report("predict, the same rows of x", predict(fit, x = x))

for (n in c(200, 500)) {
  x <- matrix(rnorm(n * 1e4), n)
  y <- x[, 5]^2 + x[, 77] + sin(2 * x[, 9000]) + rnorm(n, sd = 0.2)
  for (method in c("rdc", "chs")) {
    label <- sprintf("dep_select, %s, 3 of 10,000 candidates, n = %d", method, n)
    chosen <- report(label, dep_select(x, y, 3, method))
    cat("  true features found:", sum(chosen$feature %in% c(5, 77, 9000)), "of 3\n")
  }
}
