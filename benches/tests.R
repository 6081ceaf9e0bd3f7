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

# The signal is beyond each floor.
for (case in list(c(128, 1e-10), c(128, 1e-20), c(128, 1e-30), c(1000, 1e-30), c(1e4, 1e-30), c(1e5, 1e-30))) {
  x <- rnorm(case[1])
  y <- x + rnorm(case[1], sd = 0.3)
  race(sprintf("`dep_test()`, n = %d, down to %g", case[1], case[2]), function() dep_test(x, y, p_min = case[2]))
}
