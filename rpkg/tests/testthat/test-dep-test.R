test_that("small nulls are enumerated, and match classical exact tests", {
  halves <- rep(0:1, each = 4)
  for (method in c("multiscale", "rdc", "chs")) {
    expect_identical(
      dep_test(halves, halves, method = method)[c("p.value", "p.type")], list(p.value = 2 / 70, p.type = "exact")
    )
    expect_identical(dep_test(c(rep(0, 7), 1), halves, method = method)$p.value, 1)
    expect_identical(dep_test(rep(0:1, 50), rep(c(0, 0, 1, 1), 25), method = method)$p.value, 1)
    expect_equal(dep_test(rep(0:1, each = 20), rep(0:1, each = 20), method = method)$p.value / (2 / choose(40, 20)), 1)
    expect_identical(dep_test(1:100, 1:100, method = method, B = 99, tail = FALSE)$p.value, 0.01)
  }
  x <- c(3, 1, 4, 7, 5, 2, 6)
  expect_equal(spearman_test(x, 1:7)$p.value, cor.test(x, 1:7, method = "spearman")$p.value)
  group <- c(0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1)
  expect_equal(spearman_test(1:13, group)$p.value, wilcox.test(1:13 ~ group)$p.value)
  treated <- rep(0:1, each = 30)
  cured <- rep(c(0, 1, 0, 1), c(22, 8, 9, 21))
  expect_equal(dep_test(treated, cured)$p.value, fisher.test(treated, cured)$p.value)
})

test_that("deep tails match the exact rank-sum distribution, with ties too", {
  set.seed(1)
  for (x in list(1:60, rep(1:10, 6), c(rep(0, 45), 1:15))) {
    exact <- rank_sum_test(x, 20)
    for (strength in c(1.2, 4)) {
      is_case <- rank(strength * scale(rank(x)) + rnorm(60)) > 40
      test <- spearman_test(x, is_case)
      expect_lt(abs(log2(test$p.value / exact(is_case))), 4 * test$p.error + 1e-9)
      expect_lt(test$p.error, 0.8)
    }
  }
})

test_that("a p-value beyond the floor is the floor, and prints as one", {
  test <- seeded(dep_test(1:100, 1:100, p_min = 1e-12))
  expect_identical(test[c("p.value", "p.type")], list(p.value = 1e-12, p.type = "floor"))
  expect_output(print(test), "p-value < 1e-12", fixed = TRUE)
  expect_output(print(dep_test(rep(0:1, 40), rep(0:1, 40))), "p-value = 1.86e-23", fixed = TRUE)
})

test_that("a test's statistic is the coefficient", {
  with(MASS::Boston, {
    expect_equal(
      seeded(rdc_test(rm, dis, B = 9, tail = FALSE, s = 2, f = cos))$statistic[[1]],
      seeded(rdc(rm, dis, s = 2, f = cos))
    )
    test <- chs_test(cbind(rm, age), dis, B = 9, tail = FALSE)
    expect_identical(test$parameter, c(eps = 0.01))
    expect_equal(test$statistic[[1]], chs(cbind(rm, age), dis, eps = 0.01))
    expect_equal(
      chs_joint_test(list(rm, age, dis), B = 9, tail = FALSE)$statistic[[1]], chs_joint(list(rm, age, dis), eps = 0.01)
    )
  })
})

test_that("the multiscale statistic is its formula", {
  basis <- function(x) {
    u <- (rank(x, ties.method = "first") - 0.5) / length(x)
    functions <- cbind(qnorm(0.125 + 0.75 * u), cos(pi * outer(u, 2:16)))
    qr.Q(qr(scale(apply(functions, 2, ave, x), scale = FALSE)))
  }
  sizes <- rbind(c(1, 1), c(2, 2), c(4, 4), c(8, 8), cbind(c(2, 4, 8, 16), 1), cbind(c(4, 8, 16), 2))
  sizes <- unique(rbind(sizes, sizes[, 2:1]))
  degrees <- sizes[, 1] * sizes[, 2]
  set.seed(1)
  for (frequency in c(1, 6, 20, 40)) {
    x <- round(runif(200), 2)
    y <- sin(frequency * x) + rnorm(200, sd = 0.7)
    cross <- crossprod(basis(x), basis(y))
    most <- pmin(sizes[, 1], sizes[, 2])
    share <- apply(sizes, 1, function(size) sum(cross[seq_len(size[1]), seq_len(size[2])]^2)) / most
    sums <- (199 * most - degrees / 2 - 1) * share * (6 - share) / (6 - 4 * share)
    scores <- -pchisq(sums, degrees, lower.tail = FALSE, log.p = TRUE) - 1.5 * log(rank(degrees))
    scores <- scores - (degrees > 1) * 2 * pmin(1, pmax(0, (scores - 3.5) / 3))
    test <- dep_test(x, y, B = 9, tail = FALSE)
    expect_lt(abs(test$statistic - max(scores)), 1e-3)
    expect_equal(unname(test$resolution), sizes[which.max(scores), ])
  }
})

test_that("the multiscale statistic is symmetric", {
  score <- function(x, y) dep_test(x, y, B = 9, tail = FALSE)$statistic
  sides <- list(iris$Sepal.Width, iris$Species, iris[, c(1, 3)], iris[, 4:5])
  for (pair in combn(4, 2, simplify = FALSE)) {
    expect_equal(
      score(sides[[pair[1]]], sides[[pair[2]]]), score(sides[[pair[2]]], sides[[pair[1]]]), tolerance = 1e-10
    )
  }
})

test_that("the joint test holds its level, and finds what no pair shows", {
  set.seed(1)
  p_values <- replicate(300, chs_joint_test(matrix(rnorm(90), 30), B = 99, tail = FALSE)$p.value)
  expect_lt(abs(mean(p_values <= 0.2) - 0.2), 4 * sqrt(0.16 / 300))
  bits <- matrix(rbinom(200, 1, 0.5), 100)
  expect_lt(chs_joint_test(cbind(bits, xor(bits[, 1], bits[, 2])))$p.value, 1e-10)
})

test_that("a formula is the same test", {
  fields <- c("statistic", "p.value", "n")
  heavy <- mtcars[mtcars$wt > 2, ]
  expect_identical(
    seeded(dep_test(mpg ~ hp + log(wt) | am, mtcars, method = "rdc", s = 2, f = cos, k = 4, subset = wt > 2))[fields],
    seeded(with(heavy, rdc_test(cbind(hp, wt), mpg, z = am, s = 2, f = cos, k = 4)))[fields]
  )
  expect_identical(seeded(dep_test(mpg ~ ., mtcars[1:3]))[fields], seeded(dep_test(mtcars[2:3], mtcars$mpg))[fields])
  expect_error(dep_test(mpg ~ hp * wt, mtcars), "ambiguous", class = "rankdep_error_input")
  expect_error(dep_test(mpg ~ absent, mtcars), "`absent` cannot be evaluated", class = "rankdep_error_input")
})

test_that("strata that cannot inform the test are counted", {
  batch <- rep(c("a", "b", "c"), each = 10)
  expect_message(dep_test(c(rep(0, 10), 1:20), 30:1, batch), "20 of 30 samples are informative")
  expect_message(dep_screen(30:1, c(rep(0, 10), 1:20), batch), "20 of 30 samples are informative")
  expect_warning(expect_identical(dep_test(batch, 1:30, batch)$p.value, NA_real_), "`x` is constant given `z`")
  expect_identical(
    seeded(dep_test(cars$speed, cars$dist, rep(1, 50)))$p.value, seeded(dep_test(cars$speed, cars$dist))$p.value
  )
})

test_that("many samples get a saddlepoint p-value, which is near the exact rank-sum tail", {
  set.seed(1)
  x <- rep(1:4, 300)
  y <- rank(x + rnorm(1200, sd = 2)) > 1120
  test <- spearman_test(x, y)
  expect_identical(test[c("p.type", "B")], list(p.type = "saddlepoint", B = 0))
  expect_lt(abs(log2(test$p.value / rank_sum_test(x, 80)(y))), min(1, 2 * test$p.error))
  expect_output(print(test), "saddlepoint approximation")
  expect_identical(spearman_test(x, y, B = 99, tail = FALSE)$p.value, 0.01)
})

test_that("no sampled p-value is below `p_min`", {
  set.seed(2)
  x <- rnorm(200)
  noise <- rnorm(200)
  p <- vapply(c(0.5, 1, 5), \(slope) dep_test(x, slope * x + noise, p_min = 0.02)$p.value, 0)
  expect_equal(p, rep(0.02, 3))
})
