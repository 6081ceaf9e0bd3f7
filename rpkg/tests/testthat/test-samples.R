# Which sample is which, at every entry point.
set.seed(1)
n <- 40
id <- sprintf("Pt-%02d", seq_len(n))
x <- rnorm(n)
y <- x + rnorm(n)
z <- factor(rep(c("u", "v"), n / 2))
shuffled <- sample(n)
named <- function(values, names, order = seq_len(n)) setNames(values, names)[order]
framed <- function(values, names, order = seq_len(n)) data.frame(values, row.names = names)[order, , drop = FALSE]

# These add an unnamed third input of their own.
two_input_calls <- c(
  entry_points[!names(entry_points) %in% c("rdc", "chs_cond", "chs_cond_test", "dep_screen_joint")],
  formula = quick_test(function(x, y, ...) dep_test(y ~ x, ...))
)
three_input_calls <- list(
  chs_cond = chs_cond,
  chs_joint = function(x, y, z) chs_joint(list(x = x, y = y), z),
  dep_test = quick_test(dep_test),
  formula = quick_test(function(x, y, z, ...) dep_test(y ~ x | z, ...)),
  chs_joint_test = quick_test(function(x, y, z, ...) chs_joint_test(list(x = x, y = y), z, ...)),
  dep_screen = first_row(dep_screen),
  dep_screen_joint = first_row(function(x, y, z, ...) dep_screen_joint(x, x^2, y, z, ...))
)

test_that("the same names in another order are matched, with a message", {
  each_call(two_input_calls, function(call, name) {
    for (form in c(named, framed, function(...) as.matrix(framed(...)))) {
      expect_message(found <- call(form(x, id), form(y, id, shuffled)), "matched by name")
      expect_identical(found, call(x, y), label = name)
    }
  })
  each_call(three_input_calls, function(call, name) {
    found <- suppressMessages(call(named(x, id), named(y, id, shuffled), named(z, id, n:1)))
    expect_identical(found, call(x, y, z), label = name)
  })
})

test_that("rdc() goes by position, and warns of names in another order", {
  expect_warning(found <- seeded(rdc(named(x, id), named(y, id, shuffled))), "pairs them by position")
  expect_identical(found, seeded(rdc(x, y[shuffled])))
  expect_silent(rdc(named(x, id), named(y, paste0("other", 1:n))))
  expect_silent(rdc(framed(x, 1:n), framed(y, 1:n, shuffled)))
})

test_that("names that are spelt differently are matched where that pairs them one to one", {
  spellings <- list(
    tolower(id), sub("-", "_", id), sub("-0?", "", id), paste0(id, "\u00a0"), paste0(" ", id), make.names(id),
    paste0(id, ".CEL"), paste0("tumour_", id), paste0("GSM", 900 + shuffled, "_", id, ".cel.gz"),
    paste0("/run7/", id, "/out.bam"), paste0(id, "_L00", 1:2), sprintf("%03d", 1:n)
  )
  for (own in spellings) {
    expect_identical(pair_names(id, own[shuffled]), order(shuffled), label = own[1])
    expect_identical(pair_names(own, id[shuffled]), order(shuffled), label = own[1])
  }
  expect_identical(pair_names(paste0(id, "_RNA"), paste0(id, "_DNA")[shuffled]), order(shuffled))
  accented <- paste0("Zo\u00e9 ", 1:n)
  for (own in list(iconv(accented, "UTF-8", "latin1"), paste0("ZOE\u0301_", 1:n))) {
    expect_identical(pair_names(accented, `Encoding<-`(own, "unknown")[shuffled]), order(shuffled))
  }
  expect_identical(pair_names(paste0("WT", 1:n), paste0("rnaWT", shuffled)), order(shuffled))
  expect_null(pair_names(paste0("S", 1:n), paste0("Pt", 1:n, "_S", shuffled, "_L001")))
  expect_null(pair_names(paste0("S", 1:n), paste0("T", shuffled)))
  expect_null(pair_names(paste0("S", 1:n), paste0("S", 1:n, "_S", shuffled)))
  each_call(two_input_calls, function(call, name) {
    expect_message(found <- call(named(x, id), named(y, paste0(tolower(id), ".bam"), shuffled)), "spelt differently") |>
      expect_message("different orders")
    expect_identical(found, call(x, y), label = name)
  })
})

test_that("row numbers, placeholders and a lookup's names are not names", {
  stale <- function(values, rows) data.frame(values, row.names = sample(rows, n))
  each_call(two_input_calls, function(call, name) {
    clean <- call(x, y)
    for (rows in c(n, n + 1, 300)) {
      sides <- seeded(list(stale(x, rows), stale(y, rows)), rows)
      expect_identical(suppressMessages(do.call(call, sides)), clean, label = name)
      expect_identical(suppressMessages(do.call(call, lapply(sides, as.matrix))), clean, label = name)
      expect_identical(suppressMessages(call(named(x, id), sides[[2]])), clean, label = name)
    }
    made_up <- named(x, paste0("V", 1 + 1:n))
    expect_identical(suppressMessages(call(made_up, named(y, id[shuffled]))), clean, label = name)
    expect_identical(expect_silent(call(named(x, id), named(y, rep(c("a", "b"), n / 2)))), clean, label = name)
  })
  doubtful <- list(list(1:n, shuffled), list(id, shuffled), list(n + 1:n, n + shuffled), list(100 + 1:n, 102 + 1:n))
  for (names in doubtful) {
    expect_message(test <- dep_test(framed(x, names[[1]]), framed(y, names[[2]])), "look like row numbers")
    expect_identical(test$statistic, dep_test(x, y)$statistic)
  }
  scale <- c(poor = 1, average = 2, good = 3)
  expect_silent(dep_test(scale[1 + 1:n %% 3], scale[1 + shuffled %% 3]))
})

test_that("patient numbers are names", {
  numbers <- 1000L + 3L * seq_len(n)
  each_call(two_input_calls, function(call, name) {
    for (own in list(numbers, paste0("X", numbers))) {
      expect_identical(suppressMessages(call(named(x, own), framed(y, numbers, shuffled))), call(x, y), label = name)
    }
    expect_refused(call(named(x, numbers), named(y, numbers + 3L)), "overlap only in part")
  })
})

test_that("names that do not pair are an error that shows both sides", {
  each_call(two_input_calls, function(call, name) {
    expect_refused(call(named(x, id), named(y, c("stranger", id[-1]))), "has \"stranger\"")
    error <- expect_refused(call(named(x, id), named(y, paste0("GSM", 1:n))), "nothing in common")
    expect_match(conditionMessage(error), "Pt-01.*GSM1.*by position")
    expect_refused(call(named(x, id), named(y, rep(id[1:20], 2))), "is repeated")
    expect_refused(call(named(x, id), named(y, paste0("GSM", c(1, 1:39)))), "nothing in common")
  })
})

test_that("an unnamed input cannot be placed between named ones that disagree", {
  each_call(three_input_calls, function(call, name) {
    expect_refused(call(named(x, id), y, named(z, id, shuffled)), "cannot be placed")
    expect_refused(call(x, named(y, id), named(z, id, shuffled)), "cannot be placed")
    expect_identical(call(named(x, id), y, named(z, id)), call(x, y, z), label = name)
  })
  sheet <- data.frame(y, z, row.names = id)
  outside <- named(x, id, shuffled)
  expect_identical(suppressMessages(dep_test(I(y * pi) ~ outside | z, sheet))$statistic, dep_test(x, y, z)$statistic)
  expect_refused(suppressMessages(dep_test(y ~ outside, sheet, subset = z == "u")), "`subset` cannot be placed")
})

test_that("a table the wrong way round is an error with the hint, also when it is square", {
  for (genes in list(paste0("g", 1:n), NULL)) {
    square <- matrix(rnorm(n * n), n, dimnames = list(genes, id))
    for (table in list(square, as.data.frame(square))) {
      expect_refused(dep_screen(table, named(y, id)), "set `features = \"rows\"`")
      expect_refused(dep_matrix(named(y, id), table), "set `features = c(\"columns\", \"rows\")`")
      expect_refused(dep_test(table, named(y, id)), "transpose it")
      expect_refused(rdc_fit(named(y, id), table), "transpose it")
    }
  }
  other <- matrix(rnorm(n * n), n, dimnames = list(paste0("protein", 1:n), id))
  expect_refused(dep_screen(`rownames<-`(square, paste0("g", 1:n)), other), "other way round")
})

test_that("annotation and totals left in a table are named", {
  counts <- matrix(rpois(30 * 12, 100), 30, dimnames = list(paste0("G", 1:30), paste0("s", 1:12, ".bam")))
  annotated <- data.frame(Chr = "1", Start = 1:30, End = 31:60, gene_length = 30, counts)
  for (screen in c(dep_screen, dep_matrix, function(...) dep_select(..., y = 1:12, size = 1))) {
    expect_refused(screen(annotated, features = "rows"), "\"Chr\", \"Start\", \"End\", \"gene_length\"")
    expect_refused(screen(cbind(counts, Total = rowSums(counts)), features = "rows"), "\"Total\"")
    expect_refused(screen(rbind(counts, TOTAL = colSums(counts)), features = "rows"), "\"TOTAL\"")
    expect_refused(screen(rbind(counts, `__no_feature` = 7), features = "rows"), "\"__no_feature\"")
  }
  expect_refused(dep_screen(cbind(counts, rowSums(counts)), features = "rows"), "column 13, is the total")
  each_call(entry_points, function(call, name) {
    expect_refused(call(addmargins(counts[, 1:2], 1), 1:31), "\"Sum\"")
    expect_refused(call(data.frame(unname(addmargins(counts[, 1:2], 1))), 1:31), "row 31, is the total")
  })
  expect_identical(dep_screen(data.frame(Length = x, Total = y))$n, 40L)
})
