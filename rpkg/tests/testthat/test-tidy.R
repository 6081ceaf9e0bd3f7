test_that("a test becomes one row", {
  skip_if_not_installed("generics")
  set.seed(1)
  test <- chs_test(cars$speed, cars$dist)
  row <- generics::tidy(test)
  expect_named(row, c("estimate", "statistic", "p.value", "p.error", "p.type", "method"))
  expect_equal(row$statistic, chs(cars$speed, cars$dist, eps = 0.01))
  settings <- generics::glance(test)[c("nobs", "eps", "exact")]
  expect_identical(as.list(settings), list(nobs = 50L, eps = 0.01, exact = TRUE))
  expect_identical(generics::tidy(suppressWarnings(dep_test(1:9, rep(1, 9))))$p.value, NA_real_)
})

test_that("a screen becomes a plain table, and one row of counts", {
  skip_if_not_installed("generics")
  set.seed(1)
  screen <- dep_screen(cbind(mtcars[-1], flat = 1), mtcars$mpg, top = 3)
  table <- generics::tidy(screen)
  expect_false(inherits(table, "dep_screen"))
  expect_identical(lapply(table, identity), lapply(screen, identity))
  counts <- generics::glance(screen)[c("tests", "skipped", "rows", "significant", "complete")]
  expect_equal(as.list(counts), list(tests = 10, skipped = 1, rows = 3, significant = 3, complete = FALSE))
})

test_that("a test's summary shows where its null lies", {
  set.seed(1)
  x <- rnorm(100)
  y <- rbinom(100, 1, 0.5)
  # Between two groups, RDC with a linear f is |Spearman|, which is about half-normal under the null.
  found <- summary(rdc_test(x, y, f = identity))
  expect_equal(found$null.quantiles[["95%"]] * sqrt(99), qnorm(0.975), tolerance = 0.1)
  expect_output(print(found), "Quantiles of RDC under the null")
})
