curved_screen <- function(...) {
  set.seed(1)
  y <- rnorm(80)
  x <- matrix(rnorm(80 * 200), 80, dimnames = list(NULL, c("%s {x}", paste0("g", 2:200))))
  x[, 1] <- x[, 1] / 5 + y^2
  dep_screen(x, y, ...)
}

test_that("the QQ plot of the top rows is the end of the whole plot", {
  whole <- qq_points(curved_screen())
  expect_equal(10^-whole$expected, 1:200 / 201)
  expect_equal(qq_points(curved_screen(top = 20)), whole[1:20, ])
  expect_equal(qq_points(curved_screen()[20:1, ]), whole[1:20, ])
  expect_drawn(plot(curved_screen(top = 20)), "Best 20 of 200 tests")
})

test_that("plots that the kept rows would distort are refused", {
  screen <- curved_screen()
  withr::local_pdf(NULL)
  expect_refused(plot(screen[screen$spearman > 0, ]), "without gaps")
  expect_refused(plot(`rownames<-`(screen[-1, ], NULL)), "without gaps")
  expect_refused(plot(screen[1:20, ], "histogram"), "all 200 tests")
  expect_refused(plot(screen[13:20, ], "hits"), "twelve best")
  expect_refused(plot(dep_screen(iris[1:4], iris$Species), "nonlinear"), "unordered factor")
  expect_refused(plot(screen, "manhattan"), "`which` must be")
  expect_refused(plot(screen, "dots"), "needs a result of `dep_markers()`")
  expect_refused(plot(dep_screen(iris[1:4], iris$Species), "volcano"), "needs a direction")
})

test_that("the panels are labelled, and the hits follow the rows", {
  screen <- curved_screen()
  expect_drawn(plot(screen, c("histogram", "nonlinear")), c("p-value", "Spearman's correlation", "Multiscale score"))
  expect_identical(intersect(drawn_text(plot(screen, "hits")), screen$x), c("%s {x}", screen$x[2:12]))
  expect_identical(intersect(drawn_text(plot(screen[c(30, 5, 2), ], "hits")), screen$x), screen$x[c(5, 2)])
})

test_that("a joint screen shows both features by the phenotype, and a filtered one has no QQ plot", {
  set.seed(1)
  x <- matrix(rnorm(600), 100, dimnames = list(NULL, letters[1:6]))
  y <- x[, "b"] * x[, "f"]
  screen <- dep_screen_joint(x[, 1:3], x[, 4:6], y, B = 999, tail = FALSE)
  expect_drawn(plot(screen, "hits", top = 1), c("b", "f", "p = 0.001", "low", "high"))
  expect_drawn(plot(screen, c("qq", "nonlinear")), c("9 tests", "RDC"))
  expect_output(print(screen), "RDC joint screen (k = 20, s = 0.1667)", fixed = TRUE)
  filtered <- dep_screen_joint(x[, 1:3], x[, 4:6], y, max_r2 = median(screen$r.squared))
  expect_error(drawn_text(plot(filtered)), "without gaps", class = "rankdep_error_input")
})

test_that("any rows are drawn from the same data, and other data are refused", {
  set.seed(1)
  x <- matrix(rnorm(80 * 30), 80, dimnames = list(NULL, paste0("g", 1:30)))
  y <- replace(rnorm(80), 3, NA)
  screen <- dep_screen(x, y)
  expect_identical(points_from(screen[1:12, ], x[, 30:1]), attr(screen, "about")$points)
  expect_drawn(plot(screen[28:30, ], "hits", data = x), screen$x[28:30])
  pairs <- dep_screen(t(x[, 1:10]), x[, 11:30], features = c("rows", "columns"))
  expect_identical(points_from(pairs[1:12, ], list(t(x[, 1:10]), x[, 11:30])), attr(pairs, "about")$points)
  expect_refused(plot(screen, "hits", data = x[80:1, ]), "another order")
  expect_refused(plot(screen, "hits", data = x[-1, ]), "79 samples, not 80")
  expect_refused(plot(screen, "hits", data = x[, 1:2]), "lacks the feature")
  expect_refused(plot(pairs, "hits", data = x), "two sets of features")
})

test_that("a volcano names the leading hits, and dots have the markers' shares", {
  expect_drawn(plot(curved_screen(), "volcano"), c("%s {x}", "Spearman's correlation"))
  markers <- dep_markers(blood_cells$counts, blood_cells$cells$type, depth = blood_cells$cells$depth)
  best <- markers[best_markers(markers, 2), ]
  expect_equal(100 * attr(markers, "about")$dots$share[cbind(best$y, best$x)], best$pct.in)
  expect_drawn(plot(markers, "dots", top = 2), c(best$x, "Above 0"))
  expect_refused(plot(markers, "dots", top = 9), "pass the features again")
  expect_drawn(plot(markers, "dots", top = 9, data = blood_cells$counts), best$x)
})

test_that("a hit is shown adjusted, in its strata, or as Kaplan-Meier curves", {
  fit <- lm(mpg ~ hp + factor(cyl), mtcars)
  adjusted <- mtcars$mpg - coef(fit)[["hp"]] * (mtcars$hp - mean(mtcars$hp))
  expect_equal(adjusted_values(mtcars$mpg, list(mtcars$hp), mtcars$cyl), adjusted)
  expect_drawn(plot(dep_screen(mtcars["mpg"], mtcars$wt, mtcars$hp), "hits"), "mpg (adjusted)")
  expect_drawn(plot(dep_test(Sepal.Width ~ Petal.Width | Species, iris), "data"), "setosa")
  y <- with(survival::lung, survival::Surv(time, status))
  expect_equal(kaplan_meier(y[, 1], y[, 2])$share, survival::survfit(y ~ 1)$surv)
  expect_drawn(plot(dep_screen(survival::lung["age"], y), "hits"), c("Share without event", "middle"))
})

test_that("labels keep their order and their digits, and many panels fill several pages", {
  set.seed(1)
  x <- matrix(rnorm(90 * 40), 90)
  doses <- c("none", "low", "high")
  for (y in list(factor(rep(doses, 30), doses), ordered(rep(doses, 30), doses))) {
    expect_identical(intersect(drawn_text(plot(dep_screen(x, y), "hits", top = 1)), doses), doses)
  }
  days <- c(20230101, 20230115, 20230301)
  expect_drawn(plot(dep_screen(x, rep(days, 30)), "hits", top = 40, data = x), c(as.character(days), 1:40))
  expect_identical(levels(as_thirds(c(rep(0, 15), 1:5))), c("low", "high"))
  group <- x[, 1] > 0
  expect_drawn(plot(dep_screen(x[, -1], group, x[, 1] + rnorm(90)), "volcano"), "Spearman's correlation")
})

test_that("dates are drawn as dates, on either axis and in every kind of panel", {
  withr::local_locale(c(LC_TIME = "C"))
  set.seed(1)
  day <- as.Date("2014-06-01") + 30 * 1:80
  gene <- cbind(gene = 1:80 + rnorm(80, sd = 9))
  group <- rep(c("early", "late"), each = 40)
  for (when in list(day, as.POSIXlt(day))) {
    expect_drawn(plot(dep_screen(gene, when), "hits"), c("2016", "2018"))
  }
  expect_drawn(plot(dep_screen(gene, replace(day, 3, NA), group), "hits", data = gene), c("2016", "2018"))
  expect_drawn(plot(dep_screen(data.frame(day), group), "hits"), c("2016", "2018"))
  expect_drawn(plot(dep_screen(data.frame(day), gene, sample(day)), "hits"), c("day (adjusted)", "2016", "2018"))
  expect_drawn(plot(dep_screen(gene, rep(day[1:2], each = 40)), "hits"), c("2014-07-01", "2014-07-31"))
  expect_drawn(plot(dep_test(day, gene, group), "data"), c("2016", "2018"))
  expect_drawn(plot(dep_test(day, gene), "data"), "day (rank / n)")
  expect_drawn(plot(dep_screen(gene, day - day[1]), "hits"), c("1000", "2000"))
  expect_drawn(plot(dep_screen_joint(data.frame(day), gene, rnorm(80)), "hits"), c("2016", "2018"))
  skip_if_not_installed("survival")
  expect_drawn(plot(dep_screen(data.frame(day), survival::Surv(80:1)), "hits"), c("low", "high"))
})
