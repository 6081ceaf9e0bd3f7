test_that("a fit shows a transform for each variable of one column", {
  set.seed(1)
  fit <- with(iris, rdc_fit(Petal.Length, Species, ncomp = 2))
  title <- paste("Component 2: r =", format(fit$cor[2], digits = 3))
  expect_drawn(plot(fit, 2), c("Transform of Petal.Length", "Transform of Species", "setosa", title))
  expect_false(any(grepl("Transform", drawn_text(plot(rdc_fit(iris[1:2], iris[3:4]))))))
  expect_error(plot(fit, 3), "`component` must be", class = "rankdep_error_input")
})
