confounded <- function(n, coupling = 0) {
  z <- data.frame(age = runif(n, 20, 80), sex = factor(sample(c("f", "m"), n, replace = TRUE)))
  trend <- sqrt(z$age) + (z$sex == "m") + coupling * rnorm(n)
  list(x = trend + rnorm(n), y = trend + rnorm(n), z = z)
}

test_that("a categorical z gives the exact Cochran-Mantel-Haenszel test, by every method", {
  # With equal, balanced strata the null is symmetric, so both tests reject on the same tables.
  z <- rep(c("a", "b", "c"), each = 8)
  x <- rep(rep(0:1, each = 4), 3)
  y <- c(0, 0, 0, 1, 0, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 1, 0, 1, 1, 0, 1)
  expected <- mantelhaen.test(factor(x), factor(y), factor(z), exact = TRUE)$p.value
  for (method in c("multiscale", "rdc", "chs")) {
    result <- dep_test(x, y, z, method = method)
    expect_equal(result$p.value, expected)
    expect_equal(result[c("scheme", "exact", "p.type")], list(scheme = "strata", exact = TRUE, p.type = "exact"))
  }
})

test_that("the kind of z decides the scheme and the method", {
  set.seed(1)
  data <- confounded(80)
  scheme <- function(z) dep_test(data$x, data$y, z, B = 19)$scheme
  expect_equal(scheme(rep(1, 80)), "free")
  expect_equal(scheme(rep(1:8, 10)), "strata")
  expect_equal(scheme(rep(1:40, 2)), "strata")
  expect_equal(scheme(as.data.frame(replicate(4, sample(letters[1:3], 80, TRUE)))), "adjusted")
  patients <- cbind(data$z, x = data$x, y = data$y)
  result <- dep_test(y ~ x | age + sex, data = patients)
  expect_equal(result[c("scheme", "exact")], list(scheme = "adjusted", exact = FALSE))
  expect_output(print(result), "adjusted for z (approximate null)", fixed = TRUE)
  result <- dep_test(y ~ x | age + sex, data = patients, method = "chs", B = 19)
  expect_equal(result[c("scheme", "strata", "exact")], list(scheme = "matched", strata = 2, exact = FALSE))
  expect_output(print(result), "matched on z, in 2 strata (approximate null)", fixed = TRUE)
})

test_that("a small study with covariates finds what the linear model finds", {
  set.seed(10)
  y <- sample(rep(0:1, c(17, 16)))
  z <- data.frame(age = runif(33, 37, 91), rin = runif(33), pmi = rnorm(33), tissue = rep(letters[1:3], c(21, 6, 6)))
  genes <- matrix(rnorm(33 * 300), 33) + z$age / 20 + outer(y, rep(c(2, 0), c(60, 240)))
  linear <- vapply(summary(lm(genes ~ y + ., z)), function(fit) coef(fit)["y", 4], 0)
  expect_gte(sum(dep_screen(genes, y, z)$adj.p.value <= 0.05), 0.9 * sum(p.adjust(linear, "BH") <= 0.05))
})

test_that("pairs are tested exactly, with the signed-rank test's power", {
  set.seed(11)
  subject <- factor(rep(1:15, 2))
  genes <- matrix(rnorm(15 * 300, sd = 3), 15)[subject, ] + rnorm(30 * 300) +
    outer(rep(0:1, each = 15), rep(c(1.5, 0), 150))
  signed_rank <- apply(genes, 2, function(gene) wilcox.test(gene[1:15], gene[16:30], paired = TRUE)$p.value)
  found <- dep_screen(genes, rep(c("before", "after"), each = 15), subject)
  expect_true(attr(found, "about")$exact)
  expect_gte(sum(found$adj.p.value <= 0.05), 0.9 * sum(p.adjust(signed_rank, "BH") <= 0.05))
})

test_that("subjects' numbers and batches' dates are not smoothed over", {
  set.seed(12)
  subject <- sort(c(1:60, 1:40))
  for (z in list(as.numeric(subject), as.Date("2020-01-01") + subject, ordered(subject))) {
    p_values <- replicate(60, {
      level <- rnorm(60)[subject]
      suppressMessages(dep_test(level + rnorm(100), level + rnorm(100), z, B = 99, tail = FALSE))$p.value
    })
    expect_lte(sum(p_values <= 0.05), qbinom(0.999, 60, 0.06))
  }
})

test_that("many subjects may each have their own slope", {
  set.seed(14)
  z <- data.frame(subject = factor(rep(1:400, 5)), time = rnorm(2000))
  trend <- rnorm(400)[z$subject] * z$time
  p_values <- dep_screen(trend + matrix(rnorm(2000 * 40), 2000), trend + rnorm(2000), z)$p.value
  expect_gt(ks.test(p_values, "punif")$p.value, 0.001)
})

test_that("sparse counts that follow z are not taken for each other's cause, in any order of the rows", {
  set.seed(16)
  z <- rnorm(500)
  counts <- replicate(40, rpois(500, exp(z - 3)))
  pairs <- t(combn(40, 2))
  found <- dep_screen(counts, z = z, pairs = pairs)
  expect_gt(min(found$p.value), 1e-3 / nrow(pairs))
  rows <- sample(500)
  expect_equal(dep_screen(counts[rows, ], z = z[rows], pairs = pairs)$p.value, found$p.value, tolerance = 1e-4)
  expect_equal(unname(diag(dep_matrix(counts, z = z))), rep(1, 40))
})

test_that("a function of a covariate has nothing left to test", {
  set.seed(17)
  z <- rnorm(200)
  for (x in list(pmax(z, 0), floor(10 * z), abs(z), as.character(cut(z, c(-9, -1, 0.5, 9))))) {
    for (method in c("multiscale", "chs")) {
      expect_warning(expect_identical(dep_test(x, rnorm(200), z, method)$p.value, NA_real_), "constant")
    }
  }
  noise <- rnorm(200)
  expect_lt(dep_test(z + 1e-4 * noise, noise + rnorm(200), z)$p.value, 1e-10)
})

test_that("max-T and matrices take covariates too", {
  set.seed(13)
  z <- rnorm(60)
  genes <- z + matrix(rnorm(60 * 20), 60)
  genes[, 2] <- genes[, 2] + 2 * (genes[, 1] - z)
  found <- dep_screen(genes[, -1], genes[, 1], z, adjust = "maxT", B = 999)
  expect_equal(found$adj.p.value <= 0.01, 1:19 == 1)
  null <- replicate(100, min(dep_screen(genes, z + rnorm(60), z, adjust = "maxT", B = 99)$adj.p.value))
  expect_lte(sum(null <= 0.1), qbinom(0.999, 100, 0.1))
  expect_gt(sum(null <= 0.5), qbinom(0.001, 100, 0.5))
  values <- dep_matrix(genes, z = z)
  expect_equal(max(values[upper.tri(values)]), values[1, 2])
  expect_lt(median(values), median(dep_matrix(genes)))
})

test_that("many strata beside a continuous column bring a warning", {
  set.seed(9)
  z <- data.frame(subject = factor(paste0("s", rep(1:101, 2))), time = runif(202))
  expect_warning(dep_test(rnorm(202), rnorm(202), z, "chs", B = 19), "101 strata", class = "rankdep_warning")
})

test_that("what cannot be done given a continuous z is refused", {
  set.seed(2)
  data <- confounded(60)
  genes <- cbind(data$x, rnorm(60))
  expect_error(dep_screen(genes, data$y, data$z, "chs", adjust = "maxT"), "continuous", class = "rankdep_error")
  expect_error(dep_test(data$x, data$y, data$z, "chs", copula = FALSE), "copula", class = "rankdep_error")
  expect_error(dep_screen(genes, data$y, matrix(rnorm(60 * 58), 60)), "so many terms", class = "rankdep_error")
  expect_warning(dep_test(1:4, sin(1:4), cos(1:4)), "3 degrees of freedom", class = "rankdep_warning")
  expect_warning(few <- dep_test(1:9, sin(1:9), cos(1:9), "chs"), "needs at least 10", class = "rankdep_warning")
  expect_identical(few$p.value, NA_real_)
})

test_that("on Gaussian data, a screen follows the partial correlation test", {
  set.seed(3)
  n <- 400
  z <- matrix(rnorm(2 * n), n)
  own <- rnorm(n)
  y <- z[, 1] + own
  genes <- rowSums(z) + outer(own, seq(-0.25, 0.25, length.out = 60)) + rnorm(60 * n)
  colnames(genes) <- paste0("g", 1:60)
  partial <- cor(residuals(lm(genes ~ z)), residuals(lm(y ~ z)))[, 1]
  found <- dep_screen(genes, y, z, B = 999)
  expect_lt(max(abs(found$spearman - partial[found$x])), 0.1)
  expect_gt(cor(-log(found$p.value), partial[found$x]^2, method = "spearman"), 0.8)
})

test_that("a screen's statistics are those of single tests on the complete rows", {
  set.seed(4)
  data <- confounded(90, coupling = 1)
  features <- data.frame(
    plain = data$x, gaps = replace(data$x, c(3, 50), NA), counts = rpois(90, 1),
    group = cut(data$x, 3, labels = c("low", "mid", "high")), constant = 1
  )
  y <- replace(data$y, 7, NA)
  found <- dep_screen(features, y, data$z, B = 99)
  for (name in names(features)[1:4]) {
    single <- dep_test(features[[name]], y, data$z, B = 19)
    expect_equal(found$n[found$x == name], single$n)
    # A screen fits each variable on all the samples that it has, and a test on those that both have.
    expect_equal(found$statistic[found$x == name], unname(single$statistic), tolerance = 0.1)
    expect_equal(
      dep_screen(features[-7, name, drop = FALSE], y[-7], data$z[-7, ], "chs", B = 19)$statistic,
      unname(dep_test(features[[name]], y, data$z, "chs", B = 19)$statistic)
    )
  }
  expect_equal(found$status == "ok", found$x != "constant")
})

test_that("without gaps, a screen's p-values are those of single tests", {
  set.seed(15)
  data <- confounded(90, coupling = 1)
  features <- data.frame(plain = data$x, counts = rpois(90, exp(data$x / 4)), group = cut(data$x, 3))
  for (method in c("multiscale", "rdc")) {
    found <- withr::with_seed(1, dep_screen(features, data$y, data$z, method))
    single <- function(name) withr::with_seed(1, dep_test(features[[name]], data$y, data$z, method))$p.value
    expect_equal(log(found$p.value), log(vapply(found$x, single, 0, USE.NAMES = FALSE)))
  }
})

test_that("a feature may be observed only where z is categorical, or hardly at all", {
  set.seed(5)
  z <- c(rep(1:2, 20), runif(40, 3, 9))
  y <- z + rnorm(80)
  features <- cbind(early = c(y[1:40] + rnorm(40, sd = 0.2), rep(NA, 40)), rare = c(rep(NA, 77), 1:3), none = NA)
  found <- dep_screen(features, y, z)
  expect_equal(found$n, c(40, 3, 0))
  expect_lt(found$p.value[1], 1e-4)
  expect_equal(is.na(found$p.value), c(FALSE, TRUE, TRUE))
})

test_that("several columns, factors and joint tests find what is left beside z", {
  set.seed(6)
  data <- confounded(300, coupling = 1.5)
  expect_lt(chs_cond_test(cbind(data$x, rnorm(300)), data$y, data$z)$p.value, 1e-4)
  expect_lt(chs_cond_test(data$x, cut(data$y, 3), data$z)$p.value, 1e-4)
  expect_lt(chs_joint_test(list(rnorm(300), data$x, data$y), data$z)$p.value, 1e-3)
  null <- replicate(40, with(confounded(100), chs_joint_test(list(x, y, z$age + rnorm(100)), z, B = 99)$p.value))
  expect_lte(sum(null <= 0.05), qbinom(0.999, 40, 0.05))
})

test_that("the units of z, a repeated column and an infinite value do no harm", {
  set.seed(7)
  data <- confounded(120, coupling = 1)
  statistic <- function(z) dep_test(data$x, data$y, z, B = 19, tail = FALSE)$statistic
  age <- data$z$age
  for (rescaled in list(age * 1e300, age * 1e-300, age + 1e6)) {
    expect_equal(statistic(rescaled), statistic(age), tolerance = 1e-4)
  }
  # These two change the fits a little.
  expect_equal(statistic(cbind(age, age)), statistic(age), tolerance = 0.25)
  expect_equal(statistic(replace(age, which.max(age), Inf)), statistic(age), tolerance = 0.25)
  genes <- age + matrix(rnorm(120 * 60), 120)
  p_values <- dep_screen(genes[, 1:30], genes[, 31:60], replace(age, which.max(age), Inf))$p.value
  expect_lte(sum(p_values <= 0.05), qbinom(0.999, 900, 0.05))
})

test_that("`detrend = FALSE` tests chs_cond() itself, with a warning", {
  set.seed(8)
  data <- confounded(60)
  expect_warning(result <- chs_cond_test(data$x, data$y, data$z, detrend = FALSE, B = 19), "true nulls")
  expect_equal(unname(result$statistic), chs_cond(data$x, data$y, data$z))
  expect_equal(result$parameter, c(eps = 1e-6))
})

test_that("a fine pattern is still found where z explains most of x", {
  set.seed(1)
  p <- replicate(10, {
    z <- rnorm(500)
    x <- 2 * z + rnorm(500, sd = 0.7)
    dep_test(x, cos(2 * x) + rnorm(500), z)$p.value
  })
  expect_lt(median(p), 1e-4)
})

test_that("counts that both follow z get the same p-value either way round", {
  set.seed(1)
  z <- rnorm(300)
  counts <- matrix(rpois(300 * 36, outer(exp(z), exp(rnorm(36, -1, 1.5)))), 300)
  forth <- dep_screen(counts[, 1:18], counts[, 19:36], z)
  back <- dep_screen(counts[, 19:36], counts[, 1:18], z)
  expect_equal(forth$p.value, back$p.value[match(paste(forth$x, forth$y), paste(back$y, back$x))], tolerance = 0.01)
})

test_that("several factors are one variable within strata too", {
  set.seed(1)
  both <- data.frame(a = factor(sample(2, 400, TRUE)), b = factor(sample(2, 400, TRUE)))
  z <- factor(sample(20, 400, TRUE))
  y <- rnorm(400) + (both$a == both$b) / 2
  for (method in c("multiscale", "chs")) {
    statistic <- function(x) seeded(dep_test(x, y, z, method, B = 19, tail = FALSE))$statistic
    expect_equal(statistic(both), statistic(interaction(both)), tolerance = 1e-6)
  }
})

test_that("the coordinates of a lattice may interact", {
  set.seed(1)
  lattice <- as.matrix(expand.grid(1:20, 1:20))
  saddle <- (lattice[, 1] - 10.5) * (lattice[, 2] - 10.5) / 33
  p <- dep_screen(saddle + matrix(rnorm(400 * 200), 400), saddle + rnorm(400), lattice)$p.value
  expect_lt(mean(p < 0.05), 0.11)
  expect_lt(dep_test(saddle + (noise <- rnorm(400)), noise + rnorm(400), lattice, "chs", p_min = 1e-4)$p.value, 1e-3)
})

test_that("a precise series is tested beside its curved trend, and an exact one is constant", {
  set.seed(1)
  time <- 1:100
  noise <- rnorm(100)
  y <- noise + rnorm(100) / 2
  expect_lt(dep_test(time + time^2 / 50 + noise / 5, y, time)$p.value, 1e-10)
  dense <- sort(runif(1000))
  expect_warning(dep_test(sqrt(dense) + rnorm(1000) / 1e4, rnorm(1000), dense), "constant")
  for (x in list(sqrt(time), log(time) + noise / 1e6, round(log(time), 4))) {
    expect_warning(expect_identical(dep_test(x, y, time)$p.value, NA_real_), "constant")
  }
})

test_that("a few ties in a measurement are not taken for subjects, but those in a numbering are", {
  expect_lt(dep_test(mpg ~ wt | hp, mtcars)$p.value, 0.05)
  set.seed(1)
  subject <- c(1:36, 1:14)
  draw <- function() 3 * rnorm(36)[subject]
  for (z in list(subject, sample(1e5, 36)[subject], runif(36)[subject])) {
    p <- replicate(100, dep_test((shared <- draw()) + rnorm(50), shared + rnorm(50), z)$p.value)
    expect_lt(mean(p < 0.05), 0.14)
  }
})

test_that("`detrend` does not change what is said of crossed factors", {
  set.seed(2)
  z <- data.frame(a = factor(sample(10, 200, TRUE)), b = factor(sample(10, 200, TRUE)))
  expect_identical(dep_test(rnorm(200), rnorm(200), z, detrend = FALSE)$scheme, "adjusted")
})
