censored <- function(death, last_seen) survival::Surv(pmin(death, last_seen), death <= last_seen)

test_that("two groups get Cox's hazard ratio and likelihood ratio, with tied times too", {
  lung <- survival::lung
  for (unit in c(1, 100)) {
    y <- survival::Surv(ceiling(lung$time / unit), lung$status)
    cox <- survival::coxph(y ~ lung$sex)
    row <- dep_screen(lung["sex"], y)
    expect_equal(row$hazard.ratio, exp(unname(coef(cox))), tolerance = 1e-3)
    expect_equal(row$spearman, sqrt(1 - exp(-2 * diff(cox$loglik) / cox$nevent)), tolerance = 1e-3)
    expect_identical(dep_test(y, factor(lung$sex))$p.value, row$p.value)
  }
})

test_that("censoring that follows the features gives no false hits", {
  set.seed(1)
  p <- replicate(2000, {
    x <- rnorm(200)
    dep_test(x, censored(rexp(200), rexp(200, exp(1.5 * x))), threads = 1)$p.value
  })
  expect_lt(mean(p <= 0.05), 0.065)
})

test_that("a U shape and crossing hazards are found, and told apart", {
  set.seed(1)
  x <- rnorm(500)
  u_shape <- dep_test(x, censored(rexp(500, exp(0.5 * x^2)), rexp(500, 0.3)))
  crossing <- dep_test(x, censored(rweibull(500, exp(0.5 * x)), rexp(500, 0.3)))
  expect_true(u_shape$p.value < 1e-6 && u_shape$resolution[["x"]] > 1 && u_shape$resolution[["y"]] == 1)
  expect_true(crossing$p.value < 1e-6 && crossing$resolution[["y"]] > 1)
})

test_that("covariates and strata are taken out, and gaps are left out", {
  set.seed(1)
  z <- data.frame(age = rnorm(300), site = gl(3, 100))
  risk <- z$age + as.integer(z$site)
  x <- risk + matrix(rnorm(300 * 1000), 300)
  y <- censored(rexp(300, exp(risk + 0.7 * (x[, 1] - risk))), rexp(300, 3))
  x[sample(length(x), 1e4)] <- NA
  for (adjust in c("BH", "maxT")) {
    screen <- dep_screen(x, y, z, adjust = adjust, B = 999)
    expect_true(screen$x[1] == "1" && screen$hazard.ratio[1] > 1.5 && screen$adj.p.value[1] < 0.01)
    expect_lt(mean(screen$p.value <= 0.05), 0.07)
  }
  expect_equal(screen$n[1], sum(!is.na(x[, 1])))
  expect_equal(dep_screen(x[, 1], y)$p.value, dep_test(x[, 1], y)$p.value, tolerance = 0.3)
})

test_that("a patient with many samples counts once", {
  set.seed(1)
  patient <- rep(1:60, 5)
  y <- censored(rexp(60), rexp(60, 0.3))[patient]
  screen <- dep_screen(matrix(rnorm(60 * 1000), 60)[patient, ] + rnorm(3e5), y, subject = patient)
  expect_lt(mean(screen$p.value <= 0.05), 0.07)
  expect_output(print(screen), "events in 60 subjects")
  expect_refused(dep_test(rnorm(300), censored(rexp(300), 1), subject = patient), "several censored times")
})

test_that("other kinds of Surv, and what does not go with one, are refused by name", {
  x <- c(3, 1, 4, 1.5, 9, 2.6)
  time <- c(2, 7, 1, 8, 2.8, 1.8)
  status <- c(1, 0, 1, 1, 0, 1)
  y <- survival::Surv(time, status)
  expect_refused(dep_test(x, survival::Surv(time, status, type = "left")), "left-censored")
  expect_refused(dep_screen(x, survival::Surv(time, time + 1, type = "interval2")), "interval-censored")
  expect_refused(dep_screen(x, survival::Surv(time, time + 1, status)), "start and stop")
  expect_refused(dep_test(x, survival::Surv(time, factor(c(0, 1, 2, 1, 0, 2)))), "several kinds of event")
  expect_refused(rdc_test(x, y), "must be \"multiscale\" with a censored `y`")
  expect_refused(dep_screen(x, y, tail = FALSE), "`tail` cannot be off")
  expect_refused(dep_test(x, time, y), "<Surv>")
  expect_warning(dep_test(x, survival::Surv(time, rep(0, 6))), "too few events")
})

test_that("two groups that follow z keep Cox's hazard ratio", {
  set.seed(1)
  for (z in list(gl(2, 1000), rnorm(2000) + 1)) {
    x <- rbinom(2000, 1, plogis(3 * as.numeric(z) - 4))
    y <- censored(rexp(2000, 3^x), rexp(2000, 0.3))
    cox <- survival::coxph(y ~ x + z)
    # Given numbers, x is adjusted first, so the two estimates differ by a share of their error.
    allowed <- if (is.factor(z)) 0.02 else 2 * sqrt(cox$var[1])
    expect_lt(abs(log(dep_test(x, y, z)$hazard.ratio) - coef(cox)[[1]]), allowed)
  }
})

test_that("no p-value is below the chance of the order of events", {
  expect_equal(dep_test(1:4, survival::Surv(1:4))$p.value, 2 / 24)
})

test_that("other models' ways to name strata and subjects are refused", {
  lung <- transform(survival::lung, y = survival::Surv(time, status))
  expect_refused(dep_test(y ~ age + survival::strata(sex), lung), "after `|`")
  expect_refused(dep_test(wt.loss ~ age + (1 | inst), lung), "as `subject`")
  patient <- rep(1:20, 3)
  expect_refused(dep_test(rnorm(60), survival::Surv(patient), factor(patient)), "give them as `subject`")
})

test_that("a printed hazard ratio names the two values that it compares", {
  lung <- survival::lung
  y <- survival::Surv(lung$time, lung$status)
  expect_output(print(dep_test(c("male", "female")[lung$sex], y), digits = 2), "x = male to x = female: 1.7")
  expect_output(print(dep_test(lung$sex, y), digits = 2), "x = 2 to x = 1: 0.59")
  expect_output(print(dep_test(lung$age, y)), "upper half of x to lower")
})

test_that("a negative time is refused", {
  expect_refused(dep_test(1:6, survival::Surv(c(-1, 2:6))), "the negative time -1")
  expect_refused(dep_screen(1:6, survival::Surv(c(-1, 2:6))), "the negative time -1")
})

test_that("no p-value is below the chance that tied events fall on their samples", {
  for (size in 3:5) {
    group <- rep(1:0, each = size)
    expect_gte(dep_test(group, survival::Surv(2 - group, group))$p.value * choose(2 * size, size), 1 - 1e-9)
  }
})
