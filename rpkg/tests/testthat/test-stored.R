test_that("results saved by each release print, plot, tidy and predict as they did", {
  skip_if_not_installed("generics")
  files <- list.files(test_path("stored"), full.names = TRUE)
  expect_true("0.1.0.rds" %in% basename(files))
  for (stored in lapply(files, readRDS)) {
    shown <- lapply(stored$results, shown_for, stored$new_data)
    expect_equal(lapply(shown, without_layout), lapply(stored$shown, without_layout), tolerance = 1e-6)
  }
})

test_that("a fit stored without units still tells dates from times", {
  stored <- readRDS(test_path("stored", "0.1.0.rds"))
  expect_refused(predict(stored$results$fit, y = as.POSIXct(stored$new_data$y)), "must hold <Date>")
})
