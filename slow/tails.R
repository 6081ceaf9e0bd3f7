# Deep tails against exact distributions and brute force, and whether their reported error is honest.
library(rankdep)
source("rpkg/tests/testthat/helper-oracles.R")
set.seed(1)
options(cli.progress_show_after = Inf)

# A choice of `chosen` samples whose exact p-value is near `target`.
aimed_case <- function(x, chosen, target, exact = rank_sum_test(x, chosen)) {
  tries <- lapply(exp(seq(-1.5, 3, length.out = 600)), function(strength) {
    rank(strength * scale(rank(x)) + rnorm(length(x))) > length(x) - chosen
  })
  p_values <- vapply(tries, exact, 0)
  best <- which.min(abs(log(p_values / target)))
  list(x = x, y = tries[[best]], p = p_values[best])
}

# Two binary variables are enumerated unless B is below the number of tables, so B is cut for them.
families <- list(
  Wilcoxon = list(x = 1:128, chosen = 64), `Wilcoxon, 33 of 128` = list(x = 1:128, chosen = 33),
  `six tied values` = list(x = rep(1:6, 25), chosen = 50), `93% zeros` = list(x = c(rep(0, 372), 1:28), chosen = 24),
  hypergeometric = list(x = rep(0:1, 200), chosen = 200, B = 199)
)
runs <- do.call(rbind, lapply(names(families), function(name) {
  family <- families[[name]]
  do.call(rbind, lapply(c(1e-6, 1e-10, 1e-18, 1e-25), function(target) {
    case <- aimed_case(family$x, family$chosen, target)
    estimate <- function() spearman_test(case$x, case$y, B = c(family$B, 9999)[1], p_min = 1e-40)
    tests <- replicate(20, unlist(estimate()[c("p.value", "p.error")]))
    data.frame(name, target, miss = log2(tests[1, ] / case$p), error = tests[2, ])
  }))
}))
stopifnot(runs$error > 0)
runs$close <- abs(runs$miss) <= log2(ifelse(runs$target >= 1e-10, 2, 3))
runs$covered <- abs(runs$miss) <= 1.96 * runs$error
print(aggregate(cbind(miss, error, close, covered) ~ target, runs, mean), digits = 2)
print(aggregate(cbind(miss, error, close, covered) ~ name, runs, mean), digits = 2)
stopifnot(tapply(runs$close, runs$target, mean) >= 0.9, mean(runs$covered) >= 0.92)

# RDC's features are the polynomials that its default ones are close to, so that runs differ only in their permutations.
fixed_test <- function(method, ...) {
  quartic <- function(projections) outer(c(scale(projections[, 1])), 1:4, "^")
  if (method == "rdc") dep_test(..., method = method, f = quartic) else dep_test(..., method = method)
}

# The measures themselves, with ties and with strata, against 2e7 plain permutations.
brute <- do.call(rbind, lapply(c("multiscale", "rdc", "chs"), function(method) {
  do.call(rbind, lapply(c("continuous", "sparse", "strata"), function(kind) {
    shape <- if (kind == "sparse") function(u) pmax(u - 0.6, 0) else identity
    z <- if (kind == "strata") factor(1:40 %% 3)
    test <- function(x, y, ...) fixed_test(method, x, y, z, ...)
    repeat {
      x <- rnorm(40)
      y <- shape(x + rnorm(40))
      x <- shape(x)
      if (abs(log(test(x, y)$p.value / 1.5e-6)) < 0.5) break
    }
    truth <- test(x, y, B = 2e7, tail = FALSE)
    tests <- replicate(10, unlist(test(x, y)[c("p.value", "p.error")]))
    data.frame(
      method, kind, p = truth$p.value, miss = log2(tests[1, ] / truth$p.value),
      error = sqrt(tests[2, ]^2 + truth$p.error^2)
    )
  }))
}))
print(aggregate(cbind(p, miss, error) ~ method + kind, brute, mean), digits = 2)
shares <- with(brute, c(close = mean(abs(miss) <= 1), covered = mean(abs(miss) <= 1.96 * error)))
print(shares, digits = 2)
stopifnot(shares >= 0.9)

# Further out there is no known answer for them, but runs should differ no more than they claim to.
for (method in c("multiscale", "rdc", "chs")) {
  x <- rnorm(128)
  y <- 1.3 * x + rnorm(128)
  tests <- replicate(30, unlist(fixed_test(method, x, y, p_min = 1e-60)[c("p.value", "p.error")]))
  spread <- sd(log2(tests[1, ]))
  cat(sprintf("%s near %.0e: spread %.2f, claimed %.2f\n", method, median(tests[1, ]), spread, mean(tests[2, ])))
  stopifnot(spread < 1.5 * mean(tests[2, ]))
}
