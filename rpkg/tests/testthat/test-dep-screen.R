genes <- all_leukemia$expression[, 1:150]
patients <- all_leukemia$samples

test_that("a phenotype screen has the fixed columns, in order of p-value", {
  screen <- seeded(dep_screen(genes, patients$age))
  expect_s3_class(screen, c("dep_screen", "data.frame"), exact = TRUE)
  expect_named(screen, c(
    "x", "y", "n", "statistic", "estimate", "spearman", "resolution", "p.value", "p.error", "p.type", "adj.p.value",
    "status"
  ))
  expect_false(is.unsorted(screen$p.value))
  expect_identical(unique(screen$n), sum(!is.na(patients$age)))
  expect_equal(screen$spearman, c(cor(genes[, screen$x], patients$age, method = "spearman", use = "complete.obs")))
  expect_named(dep_screen(genes, patients$age, max_p = 1e-100), names(screen))
})

test_that("a screen's statistic is the coefficient under the same seed", {
  screen <- seeded(dep_screen(genes[, 1:5], patients$subtype, method = "rdc"))
  expect_equal(
    screen$statistic, unname(vapply(screen$x, function(gene) seeded(rdc(genes[, gene], patients$subtype)), 0))
  )
  expect_true(all(is.na(screen$spearman)))
})

test_that("shared nulls give Wilcoxon's exact p-values", {
  is_t <- patients$lineage[70:128] == "T"
  screen <- seeded(dep_screen(genes[70:128, ], is_t, method = "rdc", k = 1, f = identity))
  exact <- apply(genes[70:128, screen$x], 2, function(gene) wilcox.test(gene ~ is_t, exact = TRUE)$p.value)
  expect_lt(min(exact), 1e-10)
  expect_true(all(abs(log2(screen$p.value / exact)) <= 4 * screen$p.error + 0.01))
})

test_that("every adjustment is p.adjust() over all tests, whichever rows come back", {
  for (adjust in p.adjust.methods) {
    full <- seeded(dep_screen(genes, patients$subtype == "NEG", adjust = adjust, B = 999))
    expect_equal(full$adj.p.value, p.adjust(full$p.value, adjust))
    some <- seeded(dep_screen(genes, patients$subtype == "NEG", adjust = adjust, B = 999, top = 7, max_p = 0.5))
    expect_identical(some$adj.p.value, full$adj.p.value[1:7])
  }
})

test_that("max-T matches the step-down rule on plain permutations", {
  set.seed(1)
  y <- patients$subtype[1:60] == "NEG"
  x <- genes[1:60, 1:30] + 0.3 * y
  screen <- dep_screen(x, y, method = "rdc", k = 1, f = identity, adjust = "maxT", B = 20000)
  ranks <- apply(x[, screen$x], 2, rank)
  null <- abs(cor(ranks, replicate(20000, sample(y))))
  maxima <- apply(null[30:1, ], 2, cummax)[30:1, ]
  expected <- cummax(rowMeans(maxima >= c(abs(cor(ranks, y))) - 1e-9))
  expect_true(any(expected < 0.05) && any(expected > 0.5))
  expect_lt(max(abs(screen$adj.p.value - expected)), 0.02)
})

test_that("max-T permutes a feature with missing values among its own samples", {
  set.seed(1)
  y <- rnorm(60)
  x <- replace(y + rnorm(60, sd = 2), y > 0.3, NA)
  screen <- dep_screen(x, y, method = "rdc", k = 1, f = identity, adjust = "maxT", B = 20000)
  expect_equal(screen$adj.p.value, cor.test(x, y, method = "spearman")$p.value, tolerance = 0.1)
})

test_that("max-T with pairs works within each y feature", {
  pairs <- data.frame(x = c(1:20, 11:15), y = rep(1:2, c(20, 5)))
  both <- seeded(dep_screen(genes, genes[, 101:102], pairs = pairs, adjust = "maxT", B = 4999))
  alone <- seeded(dep_screen(genes[, 11:15], genes[, 102], adjust = "maxT", B = 4999))
  second <- both[both$y == colnames(genes)[102], ]
  expect_identical(second$x, alone$x)
  expect_lt(max(abs(second$adj.p.value - alone$adj.p.value)), 0.05)
  expect_error(dep_screen(genes, adjust = "maxT"), "only with a `y` or with `pairs`", class = "rankdep_error_input")
})

test_that("an untestable feature keeps its row, last, and affects no other", {
  spoilt <- cbind(flat = 1, genes, empty = NA)
  for (adjust in c("BH", "maxT")) {
    clean <- seeded(dep_screen(genes, patients$sex, adjust = adjust, B = 499))
    screen <- seeded(dep_screen(spoilt, patients$sex, adjust = adjust, B = 499))
    expect_identical(as.list(screen)$adj.p.value, c(clean$adj.p.value, NA, NA))
    expect_identical(screen$status[150:152], c("ok", "constant", "all missing"))
  }
  expect_message(pairs <- dep_screen(spoilt[, 1:5]), "4 pairs could not be tested")
  expect_identical(nrow(pairs), 6L)
})

test_that("pairs within a matrix come once, and agree with dep_matrix()", {
  screen <- seeded(dep_screen(genes[, 1:12], method = "rdc"))
  matrix <- seeded(dep_matrix(genes[, 1:12]))
  expect_identical(nrow(screen), 66L)
  expect_true(isSymmetric(matrix) && all(diag(matrix) == 1))
  expect_equal(screen$statistic, matrix[cbind(screen$x, screen$y)])
})

test_that("dep_matrix() holds each pair's coefficient on its complete rows", {
  air <- airquality[, 1:4]
  kept <- complete.cases(air[1:2])
  expect_equal(
    seeded(dep_matrix(air[1], air[2:4]))["Ozone", "Solar.R"], seeded(rdc(air$Ozone[kept], air$Solar.R[kept]))
  )
  expect_equal(
    dep_matrix(air, method = "chs")["Solar.R", "Ozone"], plain_chs(air$Ozone[kept], air$Solar.R[kept]), tolerance = 1e-6
  )
  expect_warning(dep_matrix(cbind(air, flat = 1)), "9 NAs")
})

test_that("names come back as given, and rows stay identifiable", {
  odd <- genes[, 1:5]
  colnames(odd) <- c("100%s", "{x}", "caf\u00e9", "{x}", NA)
  screen <- dep_screen(odd, patients$age)
  expect_identical(screen$x, colnames(odd)[screen$x.index])
  expect_setequal(screen$x.index, 1:5)
  expect_error(dep_screen(odd, pairs = cbind("100%s", "{x}")), "\"{x}\", the name of several", fixed = TRUE)
  expect_error(dep_screen(odd, pairs = cbind("100%s", "%n{y}")), "\"%n{y}\", not among", fixed = TRUE)
})

test_that("a B that is too coarse, and a result that is too large, are named", {
  expect_warning(seeded(dep_screen(genes, patients$age, B = 99, tail = FALSE)), "B = 2999")
  expect_error(dep_screen(matrix(seeded(rnorm(4e5)), 20)), "`top`", class = "rankdep_error_limit")
})

test_that("the joint screen reports RDC, R squared and each member's own RDC", {
  set.seed(1)
  y <- c(scale(genes[, 2]) * scale(genes[, 9])) + rnorm(128, sd = 0.3)
  x <- genes[, 1:4]
  x[1:5, 2] <- NA
  screen <- seeded(dep_screen_joint(x, genes[, 7:10], y))
  expect_identical(c(screen$x[1], screen$w[1]), colnames(genes)[c(2, 9)])
  rows <- 6:128
  expect_equal(screen$statistic[1], seeded(rdc(genes[rows, c(2, 9)], y[rows])))
  expect_equal(screen$r.squared[1], summary(lm(y ~ x[, 2] + genes[, 9]))$r.squared)
  expect_equal(c(screen$rdc.x[1], screen$rdc.w[1]), c(seeded(rdc(x[rows, 2], y[rows])), seeded(rdc(genes[, 9], y))))
  single <- seeded(
    rdc_test(genes[, c(screen$x[8], screen$w[8])][!is.na(x[, screen$x[8]]), ], y[!is.na(x[, screen$x[8]])])
  )
  expect_lt(abs(log2(single$p.value / screen$p.value[8])), 4 * sqrt(single$p.error^2 + screen$p.error[8]^2))

  some <- seeded(dep_screen_joint(x, genes[, 7:10], y, max_r2 = 0.05, min_rdc = 0.4))
  expect_identical(some$adj.p.value, with(screen, adj.p.value[r.squared <= 0.05 & statistic >= 0.4]))
  within <- dep_screen_joint(genes[, 1], genes[, 2], y, patients$lineage)
  fits <- list(lm(y ~ patients$lineage + genes[, 1:2]), lm(y ~ patients$lineage))
  expect_equal(within$r.squared, 1 - deviance(fits[[1]]) / deviance(fits[[2]]))
  expect_error(dep_screen_joint(x, x, y, patients$age), "must be categorical", class = "rankdep_error_input")
})

test_that("a design, B or floor that no hit could pass is a warning with the smallest p-value", {
  set.seed(1)
  noise <- matrix(rnorm(16 * 600), 16)
  expect_warning(dep_screen(noise[1:6, ], rep(0:1, 3), max_p = 0.01), "is 0.1, so .* too few permutations")
  expect_warning(dep_screen(noise, rep(0:1, 8), adjust = "BY"), "so a lone hit among 600 .* too few permutations")
  expect_warning(dep_screen(noise[1:6, 1:400], top = 5), "too few permutations")
  expect_warning(dep_screen(genes, genes[, 1], B = 9, adjust = "maxT"), "is 0.1, so .*`B = 19`")
  expect_warning(dep_screen(genes, patients$age, p_min = 0.01, adjust = "holm"), "is 0.01, so .*`p_min`")
  expect_warning(dep_screen_joint(noise[, 1:3], noise[, 4:6], 1:16, k = 3, B = 9, tail = FALSE), "`B = 179`")
  expect_silent(dep_screen(noise, 1:16))
})

test_that("equal p-values are in order of effect size", {
  screen <- seeded(dep_screen(genes, patients$lineage, B = 99, tail = FALSE))
  expect_gt(sum(screen$p.value == 0.01), 20)
  expect_identical(order(screen$p.value, -screen$estimate), seq_len(150))
  # Ranks cannot tell these apart: all separate the groups.
  group <- rep(0:1, 3)
  shifts <- outer(group, c(a = 6, b = -40, c = 12, d = 3)) + seq(0, 1, length.out = 6)
  for (y in list(group, letters[group + 1])) {
    expect_identical(suppressWarnings(dep_screen(shifts, y, top = 3))$x, c("b", "c", "a"))
  }
})

test_that("two groups have a direction, an AUC and a difference, in every kind of screen", {
  set.seed(1)
  group <- factor(rep(c("treated", "control"), 20), c("treated", "control"))
  x <- cbind(up = round(rnorm(40) + (group == "control")), sparse = pmax(0, rnorm(40) - 1), gaps = c(NA, rexp(39)))
  auc <- apply(x, 2, function(own) {
    1 - wilcox.test(own ~ group, exact = FALSE)$statistic / prod(table(group[!is.na(own)]))
  })
  difference <- apply(x, 2, function(own) diff(tapply(own, group, mean, na.rm = TRUE)))
  screens <- list(
    dep_screen(x, group), dep_screen(Matrix::Matrix(x, sparse = TRUE), group == "control", rnorm(40)),
    dep_screen(x, group, rnorm(40), "chs"), suppressMessages(dep_screen(x, group, subject = rep(1:20, each = 2)))
  )
  for (screen in screens) {
    expect_equal(screen$auc, unname(auc[screen$x]))
    expect_equal(screen$difference, unname(difference[screen$x]))
  }
  expect_named(dep_screen(x, group, max_p = 1e-99), names(screens[[1]]))
  expect_null(dep_screen(x, rnorm(40))$auc)
})
