curved_data <- function(n = 300) {
  x <- runif(n, -1, 1)
  data.frame(
    x = x, w = round(rnorm(n), 1), y = x^2 + rnorm(n, sd = 0.1), group = sample(c("a", "b %s", "{c}"), n, TRUE),
    side = factor(x > 0), grade = cut(x, 4, c("low", "mid", "high", "top"), ordered_result = TRUE)
  )
}

test_that("the first correlation is rdc(), and predictions reproduce it, for every kind of variable", {
  set.seed(1)
  data <- curved_data()
  inputs <- list(
    data$x, data[c("x", "w")], data$group, data[c("group", "side")], data[c("group", "x", "side")], data$grade
  )
  options <- list(list(), list(k = 10, s = 2, f = cos), list(s = 3, f = function(p) cbind(tanh(p), p^2)))
  for (x in inputs) {
    for (own in options) {
      set.seed(2)
      expected <- c(do.call(rdc, c(list(x, data$y), own)), runif(1))
      set.seed(2)
      fit <- do.call(rdc_fit, c(list(x, data$y), own))
      expect_equal(c(fit$cor, runif(1)), expected, tolerance = 1e-12)
      scores <- predict(fit, x = x, y = data$y)
      expect_equal(c(cor(scores$x, scores$y), sd(scores$x), mean(scores$y)), c(fit$cor, 1, 0), tolerance = 1e-6)
    }
  }
})

test_that("linear features give cancor() of the ranks, and two factors their correspondence analysis", {
  x <- as.matrix(mtcars[c("mpg", "disp", "hp")])
  y <- as.matrix(mtcars[c("wt", "qsec", "drat")])
  expect_equal(rdc_fit(x, y, ncomp = 3, f = identity)$cor, cancor(apply(x, 2, rank), apply(y, 2, rank))$cor)
  counts <- table(mtcars$cyl, mtcars$gear)
  expected <- svd(counts / sqrt(rowSums(counts) %o% colSums(counts)))$d[2:3]
  for (ridge in c(0, 1e-8)) {
    expect_warning(fit <- rdc_fit(factor(mtcars$cyl), factor(mtcars$gear), ncomp = 3, ridge = ridge), "only 2 ")
    expect_equal(fit$cor, expected, tolerance = 1e-6)
  }
})

test_that("a stored model scores new data, one side or one row at a time", {
  set.seed(1)
  train <- curved_data()
  new <- curved_data(200)
  fit <- unserialize(serialize(rdc_fit(train[c("x", "group", "grade")], train$y, k = 40, s = 2), NULL))
  scores <- predict(fit, x = new, y = new$y)
  expect_gt(cor(scores$x, scores$y), 0.85)
  expect_identical(predict(fit, y = new$y), scores["y"])
  expect_equal(unname(predict(fit, x = droplevels(new[7, 6:1]))$x), scores$x[7, , drop = FALSE], tolerance = 1e-7)
  expect_output(print(fit), "n = 300, k = 40, s = 2, ridge = 0", fixed = TRUE)
})

test_that("a monotone transform rises, and only the order of new values counts", {
  set.seed(1)
  x <- rnorm(300)
  y <- x + rnorm(300, sd = 0.3)
  new <- c(a = -9, b = -0.5, c = 0.5, d = 9)
  scores <- lapply(c(identity, exp), function(g) withr::with_seed(2, predict(rdc_fit(g(x), y), x = g(new))$x))
  expect_identical(scores[[1]], scores[[2]])
  expect_identical(names(sort(scores[[1]][, 1])), names(new))
})

test_that("missing values and unseen categories give NA rows", {
  set.seed(1)
  data <- curved_data()
  data$x[1:5] <- NA
  fit <- withr::with_seed(2, rdc_fit(data[c("x", "group")], data$y))
  expect_identical(fit$n, 295L)
  expect_equal(fit$cor, withr::with_seed(2, rdc(data[-(1:5), c("x", "group")], data$y[-(1:5)])))
  new <- data.frame(x = c(0, NA, 0, 0), group = c(" a", "a", "", "z"))
  expect_warning(scores <- predict(fit, x = new)$x, "1 row with categories", class = "rankdep_warning")
  expect_identical(is.na(scores[, 1]), c(FALSE, TRUE, TRUE, TRUE))
})

test_that("bad input is refused by name", {
  set.seed(1)
  data <- curved_data()
  expect_refused(rdc_fit(data$x, rep(1, 300)), "`y` is constant")
  expect_refused(rdc_fit(data$x[1:5], data$y[1:5]), "set a `ridge`")
  expect_refused(rdc_fit(data$x, data$y, ridge = 1e-14), "`ridge` must be")
  expect_refused(rdc_fit(data$x, data$y, ncomp = 0), "`ncomp` must be")
  expect_refused(rdc_fit(data$x, data$y, f = scale), "each row by itself")
  fit <- rdc_fit(data[c("x", "w")], data$y)
  expect_refused(predict(fit), "`x` or `y` must be given")
  expect_refused(predict(fit, newdata = data), "New data go in `x` and `y`")
  expect_refused(predict(fit, x = data["x"]), "lacks \"w\"")
  expect_refused(predict(fit, x = c(1, 2)), "drop = FALSE")
  expect_refused(predict(fit, x = data.frame(x = 1, w = "a")), "Column \"w\" of `x` must hold numbers")
})

test_that("new data in another class or unit are converted or refused", {
  y <- seeded(1:100 + rnorm(100))
  days <- as.Date("2020-01-01") + 1:100
  fit <- rdc_fit(data.frame(days, wait = as.difftime(sin(1:100), units = "days")), y)
  new <- data.frame(days = days[c(5, 50)], wait = as.difftime(c(-0.5, 0.5), units = "days"))
  in_hours <- transform(new, wait = as.difftime(c(-12, 12), units = "hours"))
  expect_identical(predict(fit, x = in_hours), predict(fit, x = new))
  expect_refused(predict(fit, x = transform(new, days = as.POSIXct(days))), "must hold <Date>, as in the fit")
  expect_refused(predict(fit, x = transform(new, wait = 1:2)), "must hold <difftime> in days")
  expect_refused(predict(fit, y = days), "must hold plain numbers")
  expect_refused(predict(rdc_fit(1:100 %% 3, y), x = c(0, -9)), "the value -9")
})

test_that("a model of genotypes refuses each code for a missing one, even in one row", {
  set.seed(1)
  fit <- rdc_fit(rep(0:2, 20), rnorm(60))
  for (code in c(-1, -3, -9, 9, 99)) {
    expect_refused(predict(fit, x = code), "where the fit had genotypes")
  }
  expect_true(all(is.finite(predict(fit, x = c(0.5, 3))$x)))
})
