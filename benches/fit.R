# Timings of rdc_fit() and dep_select() on one thread, as CPU time. slow/images.R has the image experiment.
library(rankdep)
options(rankdep.threads = 1, cli.progress_show_after = Inf)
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

# How many of three true features each setting finds among 60, one of which is a noisy copy of the first.
models <- list(
  additive = function(x) 3 * x[, 1] + 2 * x[, 2]^2 + 0.7 * sin(3 * x[, 3]) + rnorm(nrow(x), sd = 0.3),
  interaction = function(x) 2 * x[, 1] + 2 * x[, 1] * x[, 2] + x[, 3] + rnorm(nrow(x), sd = 0.3),
  weak = function(x) x[, 1] + x[, 2]^2 + abs(x[, 3]) + rnorm(nrow(x), sd = 0.6)
)
settings <- list(
  rdc = list(), "eps 1e-2" = list("chs", eps = 1e-2), "eps 1e-3" = list("chs", eps = 1e-3),
  "eps 1e-4" = list("chs", eps = 1e-4), "eps 1e-6" = list("chs", eps = 1e-6)
)
found <- function(model) {
  x <- matrix(runif(150 * 60, -1, 1), 150)
  x[, 60] <- x[, 1] + rnorm(150, sd = 0.02)
  y <- model(x)
  sapply(settings, function(setting) {
    chosen <- do.call(dep_select, c(list(x, y, 3), setting))$feature
    c(true = any(c(1, 60) %in% chosen) + sum(2:3 %in% chosen), copy = all(c(1, 60) %in% chosen))
  })
}
draws <- lapply(models, function(model) replicate(100, found(model)))
cat("\nMean number of true features found, n = 150, 100 draws\n")
print(t(sapply(draws, function(own) rowMeans(own["true", , ]))))
cat("Draws of 300 that took both the feature and its noisy copy\n")
print(rowSums(sapply(draws, function(own) rowSums(own["copy", , ]))))
