chain_data <- function(n = 200) {
  data <- data.frame(a = rnorm(n), other = rnorm(n), constant = 1)
  data$b <- data$a^2 + rnorm(n, sd = 0.7)
  data$c <- data$b + rnorm(n)
  data
}

test_that("the adapters have the formals that pcalg and bnlearn call", {
  expect_named(formals(pcalg_test), c("x", "y", "S", "suffStat"))
  expect_named(formals(bnlearn_test), c("x", "y", "z", "data", "args"))
})

test_that("they give dep_test()'s answer, whichever way the question is put", {
  set.seed(1)
  data <- chain_data()
  set.seed(5)
  expected <- dep_test(data$a, data$c, data[c("other", "b")], B = 499)
  expected <- unname(c(expected$statistic, expected$p.value))
  args <- list(B = 499, seed = 5)
  expect_identical(bnlearn_test("a", "c", c("other", "b"), data, args), expected)
  expect_identical(bnlearn_test("c", "a", c("b", "other"), data, args), expected)
  expect_identical(pcalg_test(5, 1, c(4, 2), c(list(data = as.matrix(data)), args)), expected[2])
})

test_that("the conditioning set may be empty", {
  set.seed(2)
  data <- chain_data()
  expect_lt(pcalg_test(1, 5, integer(), list(data = data)), 1e-6)
  expect_identical(pcalg_test(1, 2, NULL, list(data = data)), bnlearn_test("other", "a", character(), data, list())[2])
})

test_that("an untestable pair is NA for pcalg, and independent for bnlearn", {
  data <- chain_data(40)
  expect_identical(expect_silent(pcalg_test(1, 3, NULL, list(data = data))), NA_real_)
  expect_identical(expect_silent(bnlearn_test("constant", "c", "b", data, list())), c(0, 1))
  expect_warning(expect_identical(pcalg_test(1, 5, 4, list(data = data[1:4, ])), NA_real_), "too few samples")
})

test_that("R's random numbers are left as they were", {
  set.seed(3)
  data <- chain_data(40)
  before <- .Random.seed
  pcalg_test(1, 2, 4, list(data = data, B = 99))
  expect_identical(.Random.seed, before)
})

test_that("a wrong call names its cause", {
  data <- chain_data(40)
  expect_error(pcalg_test(1, 2, NULL, list(C = diag(5), n = 40)), "list\\(data = ", class = "rankdep_error")
  expect_error(pcalg_test(1, 9, NULL, list(data = data)), "`y` has 9", class = "rankdep_error")
  expect_error(bnlearn_test("a", "b", "B", data, list()), "`z` has \"B\"", class = "rankdep_error")
  expect_error(bnlearn_test("a", "b", "a", data, list()), "twice", class = "rankdep_error")
  expect_error(bnlearn_test("a", "b", NULL, data, list(b = 99)), "not an option", class = "rankdep_error")
})

test_that("a floor keeps its edge at any alpha", {
  data <- seeded(chain_data())
  data$copy <- data$b + rnorm(200, sd = 0.01)
  for (options in list(list(p_min = 1e-30), list(p_min = 1e-3), list(B = 99, tail = FALSE))) {
    for (given in list(NULL, 2)) expect_lt(pcalg_test(4, 6, given, c(list(data = data), options)), 1e-300)
    expect_lt(bnlearn_test("b", "copy", "other", data, options)[2], 1e-300)
  }
})

test_that("the answer is the same under any generator, which stays as it was", {
  data <- seeded(chain_data(60))
  ask <- function() pcalg_test(1, 2, NULL, list(data = data, method = "rdc"))
  expected <- ask()
  withr::local_seed(1, .rng_kind = "L'Ecuyer-CMRG", .rng_normal_kind = "Box-Muller")
  expect_identical(ask(), expected)
  expect_identical(RNGkind()[1:2], c("L'Ecuyer-CMRG", "Box-Muller"))
  RNGkind("default", "default")
})
