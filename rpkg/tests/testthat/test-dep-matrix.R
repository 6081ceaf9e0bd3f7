test_that("the multiscale matrix draws nothing, is symmetric, and is near a strong correlation", {
  set.seed(1)
  x <- rnorm(2000)
  data <- cbind(x, line = 0.7 * x + sqrt(0.51) * rnorm(2000), square = x^2, copy = x > 0, again = x > 0)
  data[1:50, "line"] <- NA
  values <- dep_matrix(data, method = "multiscale")
  expect_identical(values, seeded(dep_matrix(data, method = "multiscale"), 2))
  expect_identical(values, t(values))
  expect_identical(c(unname(diag(values)), values["copy", "again"]), rep(1, 6))
  expect_equal(values["x", "line"], 0.7, tolerance = 0.08)
  expect_gt(values["x", "square"], 0.95)
})

test_that("unrelated features get about 0 in it, whatever the samples and the ties", {
  set.seed(1)
  for (n in c(8, 40, 1000)) {
    for (draw in list(rnorm, function(n) rpois(n, 1), function(n) rbinom(n, 1, 0.3))) {
      values <- suppressWarnings(dep_matrix(matrix(draw(40 * n), n), method = "multiscale", depth = FALSE))
      expect_true(median(values, na.rm = TRUE) == 0 && all(values >= 0 & values <= 1, na.rm = TRUE))
    }
  }
})
