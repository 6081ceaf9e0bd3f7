test_that("each shape gets its name, in the features' order, with its turn", {
  set.seed(1)
  t <- runif(300)
  means <- cbind(
    wave = sin(4 * pi * t), increasing = 2 * t, decreasing = -2 * (t > 0.5), peak = -4 * abs(t - 0.3),
    valley = 4 * abs(t - 0.6), spread = 0, none = 0
  )
  noise <- matrix(rnorm(2100, sd = 0.3), 300)
  noise[, 6:7] <- c(noise[, 6] * (0.2 + 3 * t), rep(0, 300))
  expect_warning(shapes <- dep_shape(means + noise, 100 * t), "NA for 1 feature .*: \"none\"")
  expect_named(shapes, c("x", "shape", "turn", "p.monotone", "adj.p.monotone"))
  expect_identical(shapes$shape, colnames(means))
  expect_equal(shapes$turn, c(NA, NA, NA, 30, 60, NA, NA), tolerance = 0.15)
  expect_identical(shapes$adj.p.monotone < 1e-3, c(TRUE, FALSE, FALSE, TRUE, TRUE, FALSE, NA))
})

test_that("with three doses the p-value comes from two rank-sum statistics", {
  set.seed(1)
  dose <- rep(1:3, 20)
  x <- rnorm(60) + 1.5 * (dose == 2)
  normal_score <- function(doses) {
    qnorm(wilcox.test(x[dose == doses[2]], x[dose == doses[1]], "greater", exact = FALSE, correct = FALSE)$p.value)
  }
  weaker <- min(-normal_score(1:2), normal_score(2:3))
  penalty <- 0.5 * sqrt(2 * log(3 / 2))
  shape <- dep_shape(x, ordered(dose, labels = c("low", "middle", "high")))
  expect_equal(shape$p.monotone, 2 * pnorm(-weaker) + pnorm(penalty - weaker), tolerance = 1e-3)
  expect_identical(as.character(shape$turn), "middle")
})

test_that("monotone relations are seldom rejected, also given covariates and with gaps", {
  set.seed(1)
  t <- runif(200)
  z <- t + rnorm(200, sd = 0.2)
  noise <- matrix(rnorm(200 * 500), 200)
  noise[sample(1e5, 1e4)] <- NA
  rejected <- function(...) mean(dep_shape(..., depth = FALSE)$p.monotone <= 0.05)
  expect_lt(rejected(9 * (t > 0.5) + noise * (0.2 + t), t), 0.06)
  expect_lt(rejected(3 * (t > 0.5) - 5 * z + noise, t, z), 0.06)
  expect_lt(rejected(pmax(3 * (t > 0.5) - 3 * z + noise, 0), t, z), 0.06)
  batch <- factor(abs(z - 0.5) < 0.25)
  expect_gt(rejected(3 * (batch == TRUE) + noise, t), 0.9)
  expect_lt(rejected(3 * (batch == TRUE) + noise, t, batch), 0.06)
})

test_that("a phenotype without an order is refused", {
  expect_refused(dep_shape(iris[1:4], iris$Species), "no order")
  expect_refused(dep_shape(iris[1:2], iris[3:4]), "one phenotype")
  expect_refused(dep_shape(iris[1:2], rep(1, 150)), "at least 2 values")
  expect_refused(dep_shape(iris[1:2], iris[[3]], B = 99), "`B`")
})

test_that("a test and a screen's summary name shapes, and a straight line is no U", {
  set.seed(1)
  t <- runif(300)
  x <- cbind(3 * t + matrix(rnorm(6000, sd = 0.5), 300), 8 * (t - 0.5)^2 + matrix(rnorm(3000, sd = 0.5), 300))
  expect_output(print(dep_test(t, x[, 21])), "shape of y along x: valley at x = 0.[45]")
  expect_output(print(dep_test(x[, 21], t)), "shape of x along y: valley")
  screen <- dep_screen(x, t)
  expect_output(print(summary(screen)), "Shapes of the hits: 20 increasing, 10 valley")
  expect_identical(summary(screen[as.integer(screen$x) > 20, ])$shape, c(valley = 10L))
})

test_that("skewed features and covariates give no false turn or direction", {
  set.seed(1)
  z <- rnorm(500)
  y <- z + rnorm(500)
  noise <- matrix(rnorm(500 * 100, sd = 0.3), 500)
  share <- function(shape, ...) mean(dep_shape(..., depth = FALSE)$shape == shape)
  expect_gt(share("increasing", exp(z + 0.3 * y + noise), y, z), 0.9)
  expect_gt(share("decreasing", z - 0.2 * y + noise, y, exp(z)), 0.9)
  expect_gt(share("none", z + noise, y, exp(z)), 0.85)
  expect_gt(share("none", 2 * z^2 + 3 * noise, y, z), 0.85)
})

test_that("a covariate gives tied features no false direction or turn, and hides no true one", {
  set.seed(1)
  tied <- list(function(x) pmax(x, quantile(x, 0.15)), round, function(x) array(rpois(length(x), exp(x / 2)), dim(x)))
  for (tie in tied) {
    shapes <- function(mean, y, z) dep_shape(tie(matrix(rnorm(100 * length(y)), length(y)) + mean), y, z, depth = FALSE)
    y <- runif(60, -2, 2)
    z <- y + rnorm(60, sd = 0.7)
    expect_lt(mean(shapes(2 * z, y, z)$shape != "none"), 0.1)
    y <- runif(500, -2, 2)
    z <- y^2 + rnorm(500, sd = 0.5)
    expect_lt(mean(shapes(2 * z, y, z)$p.monotone <= 0.05), 0.05)
    z <- y + rnorm(500)
    expect_gt(mean(shapes(z - 0.7 * y, y, z)$shape == "decreasing"), 0.9)
    expect_gt(mean(shapes(z / 2 + y^2, y, z)$shape == "valley"), 0.9)
  }
})

test_that("depth gives no turns beside another covariate", {
  set.seed(1)
  time <- runif(3000)
  depth <- exp(rnorm(3000, 0, 0.4) + 2 * sin(pi * time))
  counts <- matrix(rpois(3000 * 60, outer(depth, exp(seq(-2, 2, length.out = 60)))), 3000)
  expect_false(any(dep_shape(counts, time, rnorm(3000), depth = depth)$adj.p.monotone <= 0.05))
})

test_that("many covariates make no turns out of noise", {
  set.seed(1)
  for (size in list(c(60, 25), c(200, 60))) {
    shapes <- dep_shape(matrix(rnorm(size[1] * 400), size[1]), runif(size[1]), matrix(rnorm(prod(size)), size[1]))
    expect_lt(mean(shapes$p.monotone < 0.05), 0.05)
    expect_lt(mean(shapes$shape != "none"), 0.09)
  }
  expect_warning(shapes <- dep_shape(rnorm(60), runif(60), matrix(rnorm(3000), 60)), "one term for every two")
  expect_true(is.na(shapes$p.monotone))
})

test_that("spread does not depend on a feature's sign, within strata too", {
  set.seed(1)
  y <- runif(400)
  x <- matrix(rnorm(400 * 100), 400) * exp(y)
  is_spread <- function(x) dep_shape(x, y, gl(100, 4))$shape == "spread"
  expect_identical(is_spread(x), is_spread(-x))
})
