test_that("a test's plot names its statistic, variables and categories", {
  set.seed(1)
  test <- dep_test(iris$Sepal.Width, iris$Species, B = 99, tail = FALSE)
  expect_drawn(plot(test), c("Null distribution (p = 0.01)", "observed", "iris$Sepal.Width (rank / n)", "versicolor"))
  expect_drawn(plot(test, "data", main = "mine"), "mine")
  expect_drawn(plot(rdc_test(c(rep(0, 7), 1), rep(0:1, each = 4))), "Null distribution (p = 1)")
})

test_that("plotting leaves the settings and the random stream alone", {
  set.seed(1)
  test <- dep_test(iris$Sepal.Width, iris$Species)
  withr::local_pdf(NULL)
  before <- list(par("mfrow", "mar", "cex"), .Random.seed)
  plot(test)
  expect_identical(list(par("mfrow", "mar", "cex"), .Random.seed), before)
})

test_that("an untestable result has no null to plot", {
  expect_error(plot(suppressWarnings(dep_test(1:9, rep(1, 9)))), "could not be tested", class = "rankdep_error_input")
})
