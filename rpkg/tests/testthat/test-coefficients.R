boston <- MASS::Boston

test_that("the coefficients give the reference values on the Boston data", {
  with(boston, {
    expect_equal(seeded(c(rdc(lstat, medv), runif(1))), c(0.855719748, 0.284790481), tolerance = 1e-8)
    expect_equal(seeded(rdc(chas, medv)), 0.182146942, tolerance = 1e-8)
    expect_equal(seeded(rdc(cbind(rm, lstat), medv)), 0.901426518, tolerance = 1e-8)
    expect_equal(seeded(rdc(nox, dis, k = 10, s = 2, f = cos)), 0.916386333, tolerance = 1e-8)
    got <- c(
      chs(lstat, medv), chs(rm, medv), chs(chas, medv), chs(cbind(rm, lstat), medv), chs(crim, medv, copula = FALSE),
      chs_cond(rm, medv, lstat), chs_cond(medv, rm, lstat),
      chs_joint(list(rm, lstat, medv)), chs_joint(list(rm, lstat, medv), z = nox)
    )
    known <- c(1.6367107, 1.4410263, 0.04583238, 2.5209164, 2.1796625, 0.9108860, 0.8788771, 3.5413290, 4.2971927)
    expect_lt(max(abs(got / known - 1)), 1e-6)
  })
})

test_that("rdc() has the original's formals, values and random stream", {
  expect_identical(as.list(formals(rdc)), alist(x = , y = , k = 20, s = 1 / 6, f = sin)) # nolint
  agrees <- function(seed) {
    x <- seeded(rnorm(100), -seed)
    y <- x^2 + rnorm(100, sd = 3)
    ours <- seeded(c(rdc(x, y), runif(1)), seed)
    plain <- seeded(c(plain_rdc(x, y), runif(1)), seed)
    c(abs(ours[1] - plain[1]) < 1e-6, ours[2] == plain[2])
  }
  shares <- rowMeans(vapply(1:2000, agrees, c(NA, NA)))
  expect_gte(shares[1], 0.97)
  expect_identical(shares[2], 1)
})

test_that("rdc() follows the rank rule exactly, also where rounding sways cancor()", {
  misses <- vapply(1:200, function(seed) {
    set.seed(seed)
    n <- sample(c(40, 150, 900), 1)
    x <- switch(seed %% 4 + 1, rnorm(n), round(rnorm(n), 1), pmax(rnorm(n), 0.5), matrix(rnorm(2 * n), n))
    y <- rowSums(as.matrix(x))^2 + rnorm(n, sd = 3)
    abs(seeded(rdc(x, y), seed) - seeded(plain_rdc(x, y, correlate = exact_cancor), seed))
  }, 0)
  # A nearly flat feature that is barely kept magnifies the last bit of its sines, in the oracle too.
  expect_gte(mean(misses < 1e-6), 0.97)
  expect_lt(max(misses), 1e-4)
})

test_that("rounding error in flat features does not pass for dependence", {
  set.seed(1)
  expect_lt(max(replicate(20, rdc(runif(500), runif(500), s = 1e-4, f = cos))), 0.6)
})

test_that("any function works as `f`", {
  functions <- list(tanh, function(u) pmax(u, 0), function(u) cbind(sin(u), u^2), scale, function(u) u > 0)
  for (f in functions) {
    expect_equal(
      seeded(rdc(boston$rm, boston$medv, k = 6, s = 3, f = f)),
      seeded(plain_rdc(boston$rm, boston$medv, k = 6, s = 3, f = f)),
      tolerance = 1e-6
    )
  }
  expect_error(rdc(1:20, 20:1, f = function(u) stop("my own %s")), "my own %s", fixed = TRUE)
  expect_error(rdc(1:20, 20:1, f = function(u) u / 0), "`f` must return finite", class = "rankdep_error_input")
  expect_error(rdc(1:20, 20:1, f = function(u) "a"), "`f` must return numbers", class = "rankdep_error_input")
  expect_error(rdc(1:30, 30:1, f = t), "with 30 rows", class = "rankdep_error_input")
})

test_that("CHS matches the dense formulas with every option", {
  set.seed(1)
  x <- matrix(rexp(240), 80)
  y <- x[, 1] + rnorm(80)
  z <- round(rnorm(80), 1)
  settings <- list(
    list(), list(kernel = "laplace"), list(copula = FALSE), list(sigma = 0.2, eps = 1e-3), list(sigma = 40)
  )
  for (options in settings) {
    expect_equal(do.call(chs, c(list(x, y), options)), do.call(plain_chs, c(list(x, y), options)), tolerance = 1e-6)
    expect_equal(
      do.call(chs_cond, c(list(x, y, z), options)), do.call(plain_chs_cond, c(list(x, y, z), options)),
      tolerance = 1e-6
    )
  }
  expect_equal(chs(x * 1e200, y * 1e-200, copula = FALSE), chs(x, y, copula = FALSE), tolerance = 1e-6)
})

test_that("the estimated bandwidth of many rows is within 1% of the median", {
  set.seed(1)
  x <- cbind(pmax(rnorm(5000), 0), pmax(rnorm(5000), 0))
  y <- round(x[, 1] + rnorm(5000)) > 0
  distances <- dist(copula_of(x))
  sigma <- median(distances[distances > 0])
  # For a binary y any width gives the same value, to within eps.
  bounds <- vapply(c(0.99, 1.01), function(factor) chs(x, y, sigma = factor * sigma), 0)
  expect_true(chs(x, y) > min(bounds) && chs(x, y) < max(bounds))
})

test_that("a factor is its indicators", {
  set.seed(1)
  group <- sample(letters[1:4], 90, replace = TRUE)
  other <- sample(c("u", "v", "w"), 90, replace = TRUE)
  x <- rnorm(90) + (group == "b")
  expect_equal(rdc(group, other), cancor(model.matrix(~group)[, -1], model.matrix(~other)[, -1])$cor[1])
  expect_equal(
    chs(data.frame(x, group), other),
    sum(plain_operator(x, groups = group) * plain_operator(x, sigma = Inf, groups = other)),
    tolerance = 1e-6
  )
})

test_that("degenerate data give exact values", {
  expect_identical(rdc(1:50, 1:50), 1)
  expect_identical(rdc(1:50, cbind(1:50, 1:50)), 1)
  order <- seeded(sample(100))
  expect_identical(rdc(rep(0:1, 50)[order], rep(c(0, 0, 1, 1), 25)[order]), 0)
  expect_equal(rdc(c(rep(0, 7), 1), rep(0:1, each = 4)), 1 / sqrt(7))
  rare <- c(rep(0, 45), rep(1, 5))
  expect_equal(chs(rare, rare), plain_chs(rare, rare), tolerance = 1e-6)
  expect_equal(chs_cond(boston$rm, boston$medv, rep(1, 506)), chs(boston$rm, boston$medv))
})

test_that("RDC warns when its value cannot mean much", {
  expect_warning(expect_identical(seeded(rdc(1:6, c(2, 1, 4, 6, 3, 5))), NA_real_), "too few samples")
  wide <- seeded(matrix(rnorm(500), 100))
  expect_warning(value <- seeded(rdc(wide, 1:100, k = 3)), "more columns than `k`")
  expect_equal(value, seeded(plain_rdc(wide, 1:100, k = 3)))
})

test_that("an exact answer that cannot fit is refused", {
  expect_error(chs(1:1e5, 1:1e5, kernel = "laplace"), "max_rank", class = "rankdep_error_limit")
})

test_that("rdc() agrees with the original as often as the original does with itself on reversed rows", {
  set.seed(1)
  u <- rnorm(80)
  inputs <- list(
    swiss = swiss[c("Fertility", "Catholic")], tied = list(round(2 * u), pmax(u + rnorm(80), 0)),
    columns = list(cbind(u, rnorm(80)), u^2 + rnorm(80))
  )
  functions <- list(sin = sin, cos = cos, exp = function(p) exp(-p^2), tanh = tanh)
  grid <- expand.grid(input = names(inputs), f = names(functions), s = c(0.02, 0.5, 6), k = c(4, 20))
  seeds <- 1:40
  agreement <- t(mapply(function(input, f, s, k) {
    x <- as.matrix(inputs[[input]][[1]])
    y <- inputs[[input]][[2]]
    reversed <- rev(seq_along(y))
    value <- function(seed, measure, rows) seeded(measure(x[rows, ], y[rows], k, s, functions[[f]]), seed)
    original <- vapply(seeds, value, 0, plain_rdc, seq_along(y))
    others <- cbind(vapply(seeds, value, 0, rdc, seq_along(y)), vapply(seeds, value, 0, plain_rdc, reversed))
    colSums(abs(others - original) < 1e-6)
  }, grid$input, grid$f, grid$s, grid$k))
  shortfall <- (agreement[, 2] - agreement[, 1]) / length(seeds)
  for (by in grid) expect_lte(max(tapply(shortfall, by, mean)), 0.02)
  expect_lte(max(shortfall), 0.15)
})
