source("benches/support/timing.R")
set.seed(1)

rank_polynomials <- function(frame) matrix(poly(rank(frame[[1]]), 4), ncol = 4)
for (n in c(128, 1000)) {
  data <- data.frame(x = rnorm(n), y = rnorm(n))
  coin_test <- function() {
    coin::pvalue(coin::independence_test(
      y ~ x, data,
      xtrafo = rank_polynomials, ytrafo = rank_polynomials, teststat = "quadratic",
      distribution = coin::approximate(9999)
    ))
  }
  dcov_test <- function() energy::dcov.test(data$x, data$y, R = 9999)
  race(paste("`rdc_test()`, n =", n), function() rdc_test(data$x, data$y), "coin", coin_test)
  race(paste("`chs_test()`, n =", n), function() chs_test(data$x, data$y), "energy", dcov_test)
  race(paste("`dep_test()`, n =", n), function() dep_test(data$x, data$y), "energy", dcov_test)
  by_hhg <- function() utils::capture.output(HHG::Fast.independence.test(data$x, data$y, nr.perm = 199))
  race("The same, with `B = 199`", function() dep_test(data$x, data$y, B = 199), if_installed("HHG"), by_hhg)
}

# Each trend has about this p-value, so the tail is followed that far.
for (case in list(c(128, 1e-10), c(128, 1e-25), c(1000, 1e-25))) {
  x <- rnorm(case[1])
  noise <- resid(lm(rnorm(case[1]) ~ x))
  y <- x / sd(x) * sqrt(expm1(qnorm(case[2])^2 / case[1])) + noise / sd(noise)
  test <- function() withr::with_seed(1, dep_test(x, y))
  race(sprintf("`dep_test()`, n = %d, p = %.0e (%s)", case[1], test()$p.value, test()$p.type), test)
}
