source("benches/support/timing.R")
source("rpkg/tests/testthat/helper-oracles.R")
set.seed(1)

x <- rnorm(1e6)
y <- x^2 + rnorm(1e6)
race("`chs()`, n = 10⁶", function() chs(x, y))
cat("Peak memory so far:", peak_gigabytes(), "GB\n")

for (n in 10^(2:6)) {
  x <- rnorm(n)
  y <- x^2 + rnorm(n)
  race(
    paste("`rdc()`, n =", format(n, big.mark = ",", scientific = FALSE)), function() rdc(x, y), "plain R",
    function() plain_rdc(x, y)
  )
}

x <- rnorm(2000)
y <- x^2 + rnorm(2000)
z <- x + rnorm(2000)
# The operators by one solve each, and the trace without a matrix product: the quickest plain form.
race("`chs()`, n = 2,000", function() chs(x, y), "plain R", function() plain_chs(x, y))
race("`chs_cond()`, n = 2,000", function() chs_cond(x, y, z), "plain R", function() plain_chs_cond(x, y, z))
cat("BLAS:", basename(extSoftVersion()[["BLAS"]]), "\n")
