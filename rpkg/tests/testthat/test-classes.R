# What a value means, at every entry point.
set.seed(1)
x <- sample(60) - 20
y <- x + rnorm(60, sd = 25)
genotype <- rbinom(60, 2, 0.4)
lost <- c(3, 9, 30, 31, 50, 55)
all_calls <- c(entry_points, adapter_calls)
dropping_calls <- c(test_calls, screen_calls, joint_calls, adapter_calls, model_calls["rdc_fit"])

test_that("classes that as.double() may misread give their true values", {
  skip_if_not_installed("bit64")
  skip_if_not_installed("haven")
  skip_if_not_installed("S4Vectors")
  big <- c(-2^53, -2^31, -1, 0, 1, 2^31, 2^32 + 5, NA)
  expect_identical(from_integer64(bit64::as.integer64(big), "`x`"), big)
  expect_refused(dep_test(bit64::as.integer64(2)^60 + 1:60, y), "too large to tell apart")
  each_call(entry_points, function(call, name) {
    forms <- list(bit64::as.integer64(x), S4Vectors::Rle(x), S4Vectors::DataFrame(x = S4Vectors::Rle(x)))
    for (form in c(forms, list(haven::labelled(x, c(none = 0))))) {
      expect_identical(call(form, y), call(x, y), label = name)
    }
  })
  each_call(dropping_calls, function(call, name) {
    coded <- replace(x, lost, c(98, 99))
    spss <- haven::labelled_spss
    for (form in list(spss(coded, na_values = 98:99), spss(coded, na_range = c(90, Inf)))) {
      expect_identical(call(form, y), call(replace(x, lost, NA), y), label = name)
    }
    expect_refused(call(haven::labelled(coded, c(Refused = 99)), y), "code 99")
  })
  answers <- data.frame(y, x = haven::labelled_spss(replace(x, lost, 99), na_values = 99))
  expect_identical(dep_test(y ~ scale(x), answers)$n, 54L)
})

test_that("distances, start and stop times, and unknown classes are refused", {
  skip_if_not_installed("survival")
  refused <- list(
    "<Surv>" = survival::Surv(-abs(y), abs(y), x > 0), "class <angle>" = structure(x, class = "angle"),
    "class <angle>" = structure(x, class = c("angle", "numeric"))
  )
  each_call(c(entry_points, formula = function(x, y) dep_test(y ~ x, subset = 1:50)), function(call, name) {
    for (j in seq_along(refused)) {
      expect_refused(call(refused[[j]], y), names(refused)[j])
      expect_refused(call(y, `$<-`(data.frame(y), "y", refused[[j]])), names(refused)[j], label = name)
    }
    expect_refused(call(dist(1:12), dist(12:1)), "distances are not samples")
  })
})

test_that("time series have coefficients, but no permutation p-value", {
  each_call(c(test_calls, screen_calls[1:3], joint_calls, adapter_calls), function(call, name) {
    expect_refused(call(ts(x), ts(y)), "time series")
  })
  expect_refused(dep_screen(EuStockMarkets), "time series")
  expect_refused(dep_test(DAX ~ SMI, EuStockMarkets), "time series")
  expect_refused(chs_joint_test(EuStockMarkets), "time series")
  expect_refused(dep_test(data.frame(a = ts(x)), y), "time series")
  each_call(c(coefficient_calls, screen_calls["dep_matrix"], model_calls), function(call, name) {
    expect_identical(call(ts(x), ts(y)), call(x, y), label = name)
  })
})

test_that("missing genotypes are missing, or an error that names the code", {
  calls <- c("0/0", "0/1", "1/1")[genotype + 1]
  each_call(dropping_calls[names(dropping_calls) != "dep_screen_joint"], function(call, name) {
    for (form in c(identity, factor)) {
      expect_identical(call(form(replace(calls, lost, c("./.", ".|."))), y), call(replace(calls, lost, NA), y))
    }
  })
  each_call(all_calls, function(call, name) {
    expect_refused(call(replace(2 * (genotype > 0), lost, -1), y), "the value -1")
    for (code in c(-1, -9, 9, 99)) expect_refused(call(replace(genotype, lost, code), y), paste("the value", code))
    expect_refused(call(y, replace(abs(y), 4, -999)), "the value -999")
    expect_refused(call(y, replace(c("AA", "AG", "GG")[genotype + 1], lost, "NN")), "\"NN\", which may mean missing")
  })
  expect_identical(dep_test(ordered(replace(calls, lost, "./.")), y)$n, 54L)
  for (labels in list(c("A", "R", "G", "N"), c("AA", "AG", "-9"), c("0/0", "0/1", "-1/-1"), c("sex: F", "sex: NA"))) {
    expect_refused(dep_test(rep_len(labels, 60), y), "may mean missing")
  }
  table <- cbind(rs1 = genotype, rs2 = replace(genotype, lost, -1))
  for (form in list(table, Matrix::Matrix(table, sparse = TRUE))) expect_refused(dep_screen(form, y), "\"rs2\"")
  expect_refused(dep_screen(as.data.frame(t(table)), y, features = "rows"), "\"rs2\"")
  # Centred genotypes, and copy numbers from -2 to 2.
  expect_identical(dep_test(genotype - 1, y)$statistic, dep_test(genotype, y)$statistic)
  expect_identical(dep_screen(cbind(table, rs3 = genotype - 2), y)$n, rep(60L, 3))
})

test_that("numbers inside labels are refused, and numbered things are categories", {
  ages <- 20 + x %% 25
  each_call(all_calls, function(call, name) {
    for (form in c("age: %g", "%g years", "Age=%g", "age_%g", "$ %g", "ratio %g.5", "il6: %g")) {
      expect_refused(call(y, sprintf(form, ages)), "numbers as text")
    }
    k <- x %% 10
    for (form in list(paste("batch:", k), paste0("C50.", k), paste0(k, "A"), paste0("P", k), factor(k))) {
      expect_identical(call(y, form), call(y, letters[1 + x %% 10]), label = name)
    }
  })
  subject <- factor(c(1:56, 1:4))
  expect_identical(suppressMessages(dep_test(x, y, subject))$strata, 56)
})

test_that("accented labels are plain ones, in any encoding, row and locale", {
  plain <- c("a", "b", "c")[genotype + 1]
  accented <- c("\u00e0", "caf\u00e9", "\u00c5rhus")[genotype + 1]
  unmarked <- function(text) `Encoding<-`(text, "unknown")
  latin <- iconv(accented, "UTF-8", "latin1")
  mixed <- ifelse(seq_along(x) %% 2 == 0, unmarked(accented), sub("\u00e9", "e\u0301", accented))
  for (locale in c("C", "C.UTF-8")) {
    withr::local_locale(c(LC_CTYPE = locale))
    for (form in list(unmarked(accented), latin, unmarked(latin), mixed, factor(unmarked(accented)))) {
      each_call(all_calls, function(call, name) expect_identical(call(y, form), call(y, plain), label = name))
      fit <- rdc_fit(form, y)
      expect_false(anyNA(predict(fit, x = accented)$x))
    }
    expect_refused(dep_test(y, replace(unmarked(accented), 1, unmarked("CAF\u00c9"))), "differ only in case")
    screen <- dep_screen(`colnames<-`(cbind(x, y), unmarked(c("\xe9", "\u00e0"))), unmarked(latin))
    expect_output(print(screen), "2 tested")
    expect_gt(length(suppressWarnings(drawn_text(plot(screen, "hits")))), 0)
  }
})

test_that("labels that differ only in punctuation are refused, unless it is a sign or part of a number", {
  labelled <- function(labels) rep_len(c(labels, "other"), 60)
  each_call(all_calls, function(call, name) {
    spellings <- list(
      c("case", "case."), c("T cell", "T-cell"), c("non_smoker", "Non  smoker"), c("(a)", "a"), c("Crohn's", "Crohns")
    )
    for (labels in spellings) {
      expect_refused(call(y, labelled(labels)), "differ only in case, punctuation or blanks")
    }
    expect_refused(call(y, labelled(c("case", "\uff43\uff41\uff53\uff45"))), "differ only in case")
  })
  distinct <- list(
    c("CD4+", "CD4-"), c("CD4", "CD4-"), c("CD4+ CD8-", "CD4- CD8+"), c("ER-/PR+", "ER+/PR-"), c("<5 cm", ">5 cm"),
    c("v1.1", "v11"), c("+", "-"), c("-dox", "dox")
  )
  for (labels in distinct) {
    expect_identical(dep_test(y, labelled(labels))$statistic, dep_test(y, labelled(c("a", "b")))$statistic)
  }
})

test_that("ties that rounding error split are ties", {
  set.seed(1)
  before <- round(rnorm(300, 7, 1.5), 1)
  change <- sample(-3:3, 300, TRUE) / 10
  computed <- round(before + change, 1) - before
  expect_gt(length(unique(computed)), 14)
  sex <- gl(2, 150)
  age <- runif(300)
  event <- rbinom(300, 1, 0.6)
  calls <- list(
    function(own) rdc(before, own), function(own) chs(before, own), function(own) dep_test(before, own)$p.value,
    function(own) dep_test(before, own, sex)$p.value, function(own) dep_test(before, own, age)$p.value,
    function(own) dep_test(before, age, own)$p.value, function(own) dep_shape(before, own)$p.monotone,
    function(own) dep_screen(cbind(own, pmax(own, 0)), before)$p.value,
    function(own) dep_screen(cbind(own), sex)$auc,
    function(own) dep_screen(cbind(age), survival::Surv(own + 1, event))$hazard.ratio,
    function(own) predict(rdc_fit(own, before), x = own), function(own) predict(rdc_fit(change, before), x = own)
  )
  for (call in calls) {
    expect_equal(seeded(call(computed)), seeded(call(change)))
  }
})

test_that("a variable that is constant but for rounding error is constant", {
  before <- round(runif(60, 1, 9), 1)
  for (noise in list((before + 0.1) - before, (300 * before + 0.1) - 300 * before, (before + 0.1) - before - 0.1)) {
    expect_gt(length(unique(noise)), 1)
    each_call(c(coefficient_calls, test_calls), function(call, name) {
      expect_warning(expect_identical(unname(call(noise, before)[1]), NA_real_), "is constant.", fixed = TRUE)
    })
    expect_identical(dep_screen(cbind(noise), before)$status, "constant")
    expect_identical(dep_test(x, y, noise)$scheme, "free")
    expect_refused(rdc_fit(noise, before), "`x` is constant, so")
  }
  for (real in list(1e15 + x, 1e9 + x / 1e4, x * 1e-300, x * 1e-15)) {
    expect_identical(dep_test(real, y)$statistic, dep_test(x, y)$statistic)
  }
})
