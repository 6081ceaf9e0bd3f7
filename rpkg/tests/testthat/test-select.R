selection_study <- function(n = 150, p = 30) {
  x <- matrix(runif(n * p, -1, 1), n, dimnames = list(NULL, paste0("f", seq_len(p))))
  list(x = x, y = 2 * x[, 3] + 2 * x[, 8]^2 + rnorm(n, sd = 0.1))
}

test_that("each step takes the best rdc() under the same seed, with factors too", {
  set.seed(1)
  x <- data.frame(a = runif(200), g = sample(letters[1:3], 200, TRUE), b = runif(200))
  x$h <- sample(c("u", "v"), 200, TRUE)
  y <- cbind(2 * (x$g == "b") + (x$h == "u") + x$b^2 / 2 + rnorm(200, sd = 0.1), rnorm(200))
  selected <- withr::with_seed(2, dep_select(x, y, 4, s = 2))
  for (step in 1:4) {
    chosen <- selected$feature[seq_len(step - 1)]
    score <- function(feature) withr::with_seed(2, rdc(x[c(chosen, feature)], y, s = 2))
    scores <- vapply(setdiff(names(x), chosen), score, 0)
    expect_identical(selected$feature[step], names(which.max(scores)))
    expect_equal(selected$statistic[step], max(scores))
  }
})

test_that("conditional CHS follows chs_cond(), and says which eps it used", {
  set.seed(1)
  study <- selection_study()
  selected <- dep_select(study$x, study$y, 2, "chs")
  expect_identical(selected$feature, c("f3", "f8"))
  expected <- c(chs(study$x[, 3], study$y, eps = 1e-3), chs_cond(study$x[, 8], study$y, study$x[, 3], eps = 1e-3))
  expect_equal(selected$statistic, expected, tolerance = 1e-6)
  expect_output(print(selected), "eps = 0.001", fixed = TRUE)
})

test_that("copies are passed over, and so are noisy ones", {
  set.seed(1)
  study <- selection_study()
  x <- cbind(study$x, same = study$x[, 3], reversed = -study$x[, 3], noisy = study$x[, 3] + rnorm(150, sd = 0.02))
  for (method in c("rdc", "chs")) {
    chosen <- dep_select(x, study$y, 2, method)$feature
    expect_true(chosen[1] %in% c("f3", "noisy") && chosen[2] == "f8")
    expect_warning(few <- dep_select(x[, c("f3", "same", "reversed")], study$y, 2, method), "Only 1 of 2")
    expect_identical(few$feature, "f3")
  }
})

test_that("it finds the signal among 10,000 candidates, in either layout", {
  set.seed(1)
  study <- selection_study(p = 10000)
  expect_identical(dep_select(t(study$x), study$y, 2, features = "rows")$feature, c("f3", "f8"))
})

test_that("unusable features are named, rows without y dropped, and repeated names indexed", {
  set.seed(1)
  study <- selection_study()
  x <- study$x
  colnames(x)[c(1, 2, 3, 8)] <- c("%s {gap}", "flat", "twin", "twin")
  x[5, 1] <- x[6, 3] <- study$y[6] <- NA
  x[, 2] <- 0
  expect_warning(
    expect_warning(selected <- dep_select(x, study$y, 2, "chs"), "\"%s {gap}\"", fixed = TRUE),
    "single value: \"flat\""
  )
  expect_identical(selected$feature.index, c(3L, 8L))
  expect_equal(selected$statistic[1], chs(x[-6, 3], study$y[-6], eps = 1e-3))
})

test_that("bad input is refused by name", {
  study <- selection_study()
  expect_refused(dep_select(study$x, study$y, s = 2), "`size`, the number of features")
  expect_refused(dep_select(study$x, study$y, 31), "from 1 to 30")
  expect_refused(dep_select(study$x, size = 1), "`y` must be given")
  expect_refused(dep_select(study$x, study$y, 2, eps = 0.1), "It belongs to `method = \"chs\"`")
  expect_refused(dep_select(study$x, rep(1, 150), 2), "`y` is constant")
  expect_refused(dep_select(study$x, study$y[-1], 2), "149 samples")
})

test_that("raw counts bring a warning where depth would mislead the selection", {
  counts <- blood_cells$counts[1:300, 1:150]
  depth <- blood_cells$cells$depth[1:300]
  expect_warning(dep_select(counts, depth, 1), "holds raw counts", class = "rankdep_warning")
  expect_silent(dep_select(counts, depth, 1, depth = FALSE))
  expect_silent(dep_select(log1p(counts / depth * 1e4), depth, 1))
})
