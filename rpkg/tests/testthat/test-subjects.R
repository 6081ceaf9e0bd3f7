nested <- function(sizes, features, apart = 1) {
  subject <- rep(seq_along(sizes), sizes)
  noise <- function(rows) matrix(rnorm(rows * features), rows)
  list(subject = subject, x = apart * noise(length(sizes))[subject, , drop = FALSE] + noise(length(subject)))
}
size_of <- function(screen) mean(screen$p.value <= 0.05, na.rm = TRUE)

test_that("few subjects get the share of their arrangements that score as high", {
  set.seed(1)
  study <- nested(rep(5, 8), 1)
  test <- function(chosen) dep_test(study$x[, 1], (1:8 %in% chosen)[study$subject], subject = study$subject)
  scores <- combn(8, 4, function(chosen) test(chosen)$statistic)
  own <- test(c(1, 2, 5, 8))
  expect_equal(own$p.value, mean(scores >= own$statistic - 1e-9))
  expect_equal(own[c("p.type", "scheme", "subjects", "exact")], list(
    p.type = "exact", scheme = "between subjects", subjects = 8, exact = TRUE
  ))
  expect_output(print(own), "8 subjects, each as a whole")
  screen <- dep_screen(study$x, (1:8 %in% c(1, 2, 5, 8))[study$subject], subject = letters[study$subject])
  expect_equal(screen$p.value, own$p.value)
})

test_that("effects within few subjects get the share of their signs that score as high", {
  set.seed(1)
  subject <- rep(1:7, each = 2)
  x <- rnorm(7)[subject] + rnorm(14) + rep(0:1, 7)
  test <- function(flips) dep_test(x, (rep(0:1, 7) + flips[subject]) %% 2, subject = subject)
  scores <- apply(expand.grid(rep(list(0:1), 7)), 1, function(flips) test(flips)$statistic)
  own <- test(rep(0, 7))
  expect_equal(own$p.value, mean(scores >= own$statistic - 1e-9))
  expect_identical(own$scheme, "within subjects")
})

test_that("subjects that differ give no false hits, whatever their numbers of samples", {
  set.seed(1)
  group <- rep(c(TRUE, FALSE), c(6, 18))
  for (apart in c(0, 1)) {
    study <- nested(ifelse(group, 2, 30), 2000, apart)
    study$x[, 1] <- study$x[, 1] + 5 * group[study$subject]
    screen <- dep_screen(study$x, group[study$subject], subject = study$subject)
    expect_true(screen$p.value[screen$x == "1"] < 1e-3 && screen$spearman[screen$x == "1"] > 0.5)
    expect_true(size_of(screen) < 0.065 && size_of(screen) > 0.02)
  }
})

test_that("subjects' own slopes are no effect, and a common one or a change of spread is", {
  set.seed(1)
  study <- nested(rep(8, 30), 2000)
  time <- rep(c(0:5, 9, 20), 30)
  x <- study$x + matrix(rnorm(30 * 2000), 30)[study$subject, ] * time / 4
  x[, 1] <- x[, 1] - time / 2
  x[, 2] <- rnorm(240, sd = 1 + time)
  screen <- dep_screen(x, time, subject = study$subject)
  expect_lt(size_of(screen), 0.065)
  expect_lt(screen$spearman[screen$x == "1"], 0)
  expect_lt(screen$p.value[screen$x == "1"], 1e-6)
  expect_lt(screen$p.value[screen$x == "2"], 0.01)
  expect_gt(size_of(dep_screen(x, time, factor(study$subject), B = 99, tail = FALSE)), 0.5)
  turned <- seeded(dep_test(time, x[, 3], subject = study$subject))
  expect_identical(turned$p.value, seeded(dep_test(x[, 3], time, subject = study$subject))$p.value)
})

test_that("a gene that a rare state lacks by chance is no hit", {
  subject <- rep(1:40, each = 100)
  state <- rep(c(1, rep(0, 99)), 40)
  gene <- rep(c(0, 1, 1, rep(0, 97)), 40)
  # All 40 subjects agree, but under one read was expected.
  expect_gt(dep_test(gene, state, subject = subject)$p.value, 0.2)
})

test_that("covariates of subjects and of samples are both taken out", {
  set.seed(1)
  study <- nested(rep(4, 40), 1000, 0.5)
  group <- rep(0:1, 20)
  z <- data.frame(age = (rnorm(40) + group)[study$subject], batch = factor(rbinom(160, 1, 0.5)))
  screen <- dep_screen(study$x + z$age + 2 * (z$batch == 1), group[study$subject], z, subject = study$subject)
  expect_lt(size_of(screen), 0.07)
  expect_false(attr(screen, "about")$exact)
})

test_that("max-T holds the family's error, and finds a hit, with gaps too", {
  set.seed(1)
  for (y in list(rep(0:1, each = 40), rep(0:3, 20))) {
    least <- replicate(40, {
      study <- nested(rep(4, 20), 30)
      study$x[sample(2400, 100)] <- NA
      study$x[, 1] <- study$x[, 1] + 5 * y
      screen <- dep_screen(study$x, y, subject = study$subject, adjust = "maxT", B = 999)
      c(screen$adj.p.value[screen$x == "1"], min(screen$adj.p.value[screen$x != "1"]))
    })
    expect_lt(max(least[1, ]), 0.05)
    expect_lte(sum(least[2, ] <= 0.2), qbinom(0.999, 40, 0.2))
  }
})

test_that("markers within donors do not depend on storage or workers", {
  set.seed(1)
  donor <- sample(12, nrow(blood_cells$cells), TRUE)
  run <- function(x, ...) {
    cells <- blood_cells$cells
    suppressMessages(seeded(dep_markers(x, cells$type, subject = donor, depth = cells$depth, ...)))
  }
  markers <- run(blood_cells$counts)
  expect_output(print(markers), "within 12 subjects")
  expect_equal(min(markers$p.value), 2 / 2^12)
  expect_equal(run(as.matrix(blood_cells$counts))$p.value, markers$p.value)
  expect_identical(run(blood_cells$counts, BPPARAM = BiocParallel::SerialParam())$p.value, markers$p.value)
})

test_that("subjects come from a formula's data, and may be missing or all different", {
  chicks <- transform(as.data.frame(ChickWeight), Chick = replace(as.integer(Chick), 1:3, NA))
  test <- seeded(dep_test(weight ~ Diet, chicks, subject = Chick, subset = Time < 10))
  rows <- chicks[chicks$Time < 10 & !is.na(chicks$Chick), ]
  expect_identical(test$p.value, seeded(dep_test(rows$weight, rows$Diet, subject = rows$Chick))$p.value)
  expect_identical(test$p.value, seeded(dep_test(weight ~ Diet, rows, subject = "Chick"))$p.value)
  expect_message(test <- dep_test(cars$speed, cars$dist, subject = paste0("car", 1:50)), "all count as independent")
  expect_identical(test$scheme, "free")
})

test_that("what cannot be done with subjects is refused by name", {
  set.seed(1)
  study <- nested(rep(4, 10), 3)
  subject <- study$subject
  group <- subject > 5
  expect_refused(dep_test(study$x[, 1], group, factor(subject)), "give them as `subject`")
  expect_refused(dep_screen(study$x, group, factor(subject)), "give them as `subject`")
  expect_refused(dep_screen(study$x, group, subject = subject, method = "rdc"), "must be \"multiscale\" with `subject`")
  expect_refused(dep_screen(study$x, cbind(group, rnorm(40)), subject = subject), "Screen the two kinds apart")
  expect_refused(dep_screen(study$x, group, subject = subject[-1]), "`subject` has 39 samples")
  expect_refused(dep_test(study$x[, 1], group, subject = rep(1, 40)), "at least 2 subjects")
  expect_refused(dep_test(study$x[, 1], group, subject = cbind(subject, subject)), "one vector or factor")
  expect_refused(dep_screen(study$x, group, subject = "donor"), "pass the column itself")
})

test_that("a feature whose samples agree by chance is still adjusted", {
  set.seed(1)
  subject <- rep(1:60, each = 5)
  group <- subject > 30
  z <- rnorm(300) + 0.8 * group
  x <- matrix(rnorm(3e5), 300) + 2 * z
  x[duplicated(subject), ] <- NA
  screen <- dep_screen(x, group, z, subject = subject)
  expect_lt(size_of(screen), 0.07)
  expect_identical(unique(screen$n), 60L)
})

test_that("fixed features among varying ones decide nothing, and few informative subjects are counted", {
  set.seed(1)
  subject <- c(1:100, 1:12)
  x <- cbind(matrix(rnorm(100 * 40), 100)[subject, ], matrix(rnorm(112 * 40), 112))
  expect_message(screen <- dep_screen(x, rnorm(112), subject = subject), "12 of 100 subjects are informative")
  expect_setequal(screen$x[screen$status == "ok"], as.character(41:80))
})

test_that("a group that is sequenced more deeply keeps the power of a t test on its donors", {
  set.seed(1)
  donor <- rep(1:16, each = 100)
  group <- donor > 8
  depth <- exp(rnorm(1600, sd = 0.4)) * (1 + group)
  rates <- exp(matrix(rnorm(16 * 600, sd = 0.2), 16) + outer(1:16 > 8, rep(c(0, 0.35), each = 300)))
  counts <- matrix(rpois(1600 * 600, depth * rates[donor, ]), 1600)
  screen <- dep_screen(counts, group, subject = donor, depth = depth)
  is_found <- screen$p.value[order(as.integer(screen$x))] <= 0.05
  means <- log(rowsum(counts, donor) / c(rowsum(depth, donor)))[, 301:600]
  expect_lt(mean(is_found[1:300]), 0.08)
  expect_gt(mean(is_found[301:600]), 0.9 * mean(apply(means, 2, function(own) t.test(own ~ gl(2, 8))$p.value) <= 0.05))
})

test_that("only the features that `pairs` uses decide whether subjects are compared", {
  set.seed(1)
  study <- nested(rep(4, 10), 3)
  x <- cbind(study$x, age = rnorm(10)[study$subject])
  y <- cbind(group = study$subject > 5, time = runif(40))
  run <- function(...) {
    screen <- seeded(dep_screen(..., subject = study$subject))
    expect_identical(unique(screen$status), "ok")
    list(attr(screen, "about")$scheme, screen$statistic, screen$p.value)
  }
  for (column in 1:2) {
    expect_equal(run(x, y, pairs = cbind(1:3, column)), run(study$x, y[, column]))
  }
  expect_equal(run(x, y, pairs = cbind("age", "time")), run(x[, "age"], y[, "time"]))
  expect_refused(run(x, y, pairs = cbind(1, 1:2)), "Screen the two kinds apart")
})

test_that("a batch that follows the groups, but varies within subjects, leaves them testable", {
  set.seed(1)
  study <- nested(rep(6, 30), 2000)
  group <- rep(0:1, 15)[study$subject]
  batch <- factor(runif(180) < 0.1 + 0.8 * group)
  x <- study$x + 2 * (batch == "TRUE")
  for (z in list(batch, as.numeric(batch), data.frame(batch, noise = rnorm(180), lane = gl(3, 1, 180)))) {
    expect_lt(size_of(dep_screen(x, group, z, subject = study$subject)), 0.065)
    expect_gt(size_of(dep_screen(x[, 1:50] + 4 * group, group, z, subject = study$subject)), 0.8)
  }
})
