# The tables of awkward inputs, in each role of shapes, markers, subjects, censored outcomes and QTLs.
for (package in c("survival", "bit64", "haven", "S4Vectors", "tibble")) skip_if_not_installed(package)
designs <- design_calls()
n <- 48
id <- sprintf("Pt-%02d", seq_len(n))
shuffled <- sample(n)
lost <- c(3, 9, 30)
is_number <- function(values) is.numeric(values) && !is.object(values)
is_any <- function(values) TRUE
named <- function(values, names = id) if (is.matrix(values)) `rownames<-`(values, names) else setNames(values, names)

test_that("numbers of any class give the same result", {
  forms <- list(
    as.integer, matrix, I, function(values) tibble::tibble(values), bit64::as.integer64, S4Vectors::Rle,
    .Date, function(values) as.difftime(values, units = "days"), haven::labelled,
    function(values) Matrix::Matrix(values, sparse = TRUE)
  )
  each_input(designs, is_number, function(call, values, label) {
    clean <- call(values)
    for (form in forms) expect_identical(call(form(values)), clean, label = paste(label, class(form(values))[1]))
  })
})

test_that("the names, order and class of categories change nothing", {
  each_input(designs, is.character, function(call, values, label) {
    codes <- match(values, unique(values))
    accented <- paste0(c("%s", "{x}", "caf\u00e9")[1 + codes %% 3], values)
    forms <- list(
      factor(values, c("unused", rev(unique(values)))), factor(codes), accented, iconv(accented, "UTF-8", "latin1"),
      paste0(values, c("", " ")), data.frame(values), cbind(values), S4Vectors::Rle(values)
    )
    if (grepl(" (groups|subject)$", label)) {
      numbers <- list(codes, as.character(codes), data.frame(codes), bit64::as.integer64(codes), S4Vectors::Rle(codes))
      forms <- c(forms, numbers, list(ordered(values), as.POSIXlt(.Date(codes))))
    }
    clean <- call(values)
    for (form in forms) expect_equal(call(form), clean, label = paste(label, class(form)[1]))
  })
})

test_that("a sample that lacks a phenotype, covariate, group or subject is left out", {
  each_input(designs, is_any, function(call, values, label) {
    holed <- replace(values, lost, NA)
    codes <- if (is_number(values)) values else if (grepl(" (groups|subject)$", label)) match(values, unique(values))
    forms <- list(holed, if (is.character(values)) replace(values, lost, ""))
    if (!is.null(codes)) {
      forms <- c(forms, list(haven::labelled_spss(replace(codes, lost, 999), NULL, 999)))
    }
    if (!is.null(codes)) {
      forms <- c(forms, list(replace(codes, lost, NaN)))
    }
    # A feature's gaps are its own: covariates are fitted without them, and a QTL fills them.
    is_feature <- grepl(" (x|genotypes|phenotypes)$", label)
    clean <- if (is_feature) call(holed) else call(values[-lost], function(own) own[-lost])
    expect_false(anyNA(clean) || identical(clean, call(values)), label = label)
    for (form in Filter(length, forms)) expect_equal(suppressMessages(call(form)), clean, label = label)
  })
})

test_that("bad data are a classed error that names the cause", {
  each_input(designs, Negate(is_censored), function(call, values, label) {
    bad <- list(
      "has 47 samples|has 48 samples, but" = values[-1], "must hold numbers, dates or categories" = as.list(values),
      "must hold numbers, dates or categories" = 1:n + 1i, "3 dimensions" = array(1:n, c(n, 1, 1)),
      "class <angle>" = structure(1:n, class = "angle"), "distances are not samples" = dist(1:5),
      "the value -999" = replace(1:n %% 3, lost, -999), "may mean missing" = rep_len(c("a", "b", "n/a"), n),
      "differ only in case" = rep_len(c("case", "case.", "other"), n), "\"Total\"" = named(values, c(id[-1], "Total"))
    )
    if (!endsWith(label, " subject")) {
      bad <- c(bad, list(
        "numbers as text" = paste0(1:n, ",5"), "numbers as text" = paste("age:", 1:n %% 25), "ID column" = id,
        "time series" = ts(1:n %% 3)
      ))
    }
    if (!grepl("^subject_test [xy]|^subject_screen y", label)) {
      bad$`<Surv>` <- survival::Surv(1:n)
    }
    for (j in seq_along(bad)) {
      expect_error(call(bad[[j]]), names(bad)[j], class = "rankdep_error_input", label = paste(label, j))
    }
  })
})

test_that("samples are matched by name, or refused", {
  each_input(designs, is_any, function(call, values, label) {
    clean <- call(values)
    # The first input sets the order.
    is_first <- grepl(" (x|genotypes)$", label)
    moved <- function(own, is_moved) if (is_moved) own[shuffled] else own
    for (names in list(id, paste0(tolower(id), ".bam"))) {
      said <- capture_messages(
        found <- call(moved(named(values, names), !is_first), function(own) moved(named(own), is_first))
      )
      expect_match(said, "atched by name", all = FALSE, label = label)
      expect_identical(found, clean, label = label)
    }
    expect_refused(call(named(values, paste0("GSM", 1:n)), named), "nothing in common")
    stale <- data.frame(values, row.names = sample(300, n))
    expect_identical(suppressMessages(call(stale, named)), clean, label = label)
  })
  for (design in designs) {
    inputs <- replace(design$inputs, 1:2, list(named(design$inputs[[1]]), named(design$inputs[[2]])[shuffled]))
    expect_error(do.call(design$call, inputs), "cannot be placed|needs sample names", class = "rankdep_error_input")
  }
})

test_that("a constant `z` is the same as none", {
  each_input(designs, is_any, function(call, values, label) {
    if (endsWith(label, " z")) {
      for (form in list(rep(2, n), rep("a", n), (1:n + 0.1) - 1:n)) expect_equal(call(form), call(NULL), label = label)
    }
  })
})

test_that("a feature that is constant or all missing is said to be, and changes no other row", {
  inputs <- designs$subject_markers$inputs
  outcome <- designs$censored_test$inputs$y
  dose <- designs$dep_shape$inputs$y
  one <- cbind(gene = inputs$x)
  all <- cbind(one, flat = 1, noise = (1:n + 0.1) - 1:n, empty = NA)
  place <- data.frame(id = c(colnames(all), "genotypes"), chr = 1, start = 1)
  calls <- list(
    function(x) dep_screen(x, dose, subject = inputs$subject), function(x) dep_screen(x, outcome),
    function(x) dep_cis(designs$dep_cis$inputs$genotypes, x, place, variants = place, B = 99)
  )
  for (call in calls) {
    found <- seeded(call(all))
    expect_identical(found$adj.p.value, c(seeded(call(one))$adj.p.value, NA, NA, NA))
    expect_match(found$status[-1], "constant|missing")
  }
  expect_message(markers <- seeded(dep_markers(all, inputs$groups)), "9 pairs could not be tested")
  expect_equal(markers$adj.p.value, seeded(dep_markers(one, inputs$groups))$adj.p.value)
  expect_warning(shapes <- dep_shape(all, dose), "\"flat\", \"noise\", \"empty\"", class = "rankdep_warning")
  expect_identical(shapes$adj.p.monotone, c(dep_shape(one, dose)$adj.p.monotone, NA, NA, NA))
})
