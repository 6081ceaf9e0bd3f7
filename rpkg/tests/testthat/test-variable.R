# One table of awkward inputs, run through every entry point.
set.seed(1)
x <- sample(60)
y <- round(x + rnorm(60, sd = 25))
group <- c("b", "a", "c")[findInterval(x + rnorm(60, sd = 20), c(20, 45)) + 1]

test_that("anything ordered is ranked as numbers", {
  same <- list(
    as.double(x), exp(x / 9), replace(x, c(which.min(x), which.max(x)), c(-Inf, Inf)), as.Date("2020-01-01") + x,
    as.POSIXlt(as.POSIXct("2020-01-01", tz = "UTC") + x), as.difftime(x, units = "days"), ordered(x), matrix(x),
    array(x), I(x),
    data.frame(x), tibble::tibble(x), data.table::data.table(x), Matrix::Matrix(x, sparse = TRUE)
  )
  each_call(entry_points, function(call, name) {
    for (form in same) expect_identical(call(form, y), call(x, y), label = paste(name, class(form)[1]))
    expect_identical(call(x, y > 30), call(x, as.double(y > 30)), label = name)
  })
  each_call(adapter_calls, function(call, name) {
    for (form in same[1:7]) expect_identical(call(form, y), call(x, y), label = paste(name, class(form)[1]))
  })
})

test_that("the names and order of categories change nothing", {
  renamed <- c(a = "%s", b = "{x}", c = "caf\u00e9")[group]
  same <- list(factor(group), factor(group, c("c", "unused", "a", "b")), unname(renamed), paste0(group, c("", " ")))
  each_call(c(entry_points, adapter_calls), function(call, name) {
    for (form in same) expect_identical(call(x, form), call(x, group), label = name)
  })
  each_call(c(coefficient_calls, test_calls), function(call, name) {
    expect_identical(call(data.frame(y, same[[2]]), x), call(data.frame(y, same[[3]]), x), label = name)
  })
})

test_that("missing values make a coefficient NA, and are left out of tests and screens", {
  holed <- replace(x, c(3, 9), c(NA, NaN))
  each_call(coefficient_calls, function(call, name) {
    expect_warning(expect_identical(call(holed, y), NA_real_), "2 rows of 60", class = "rankdep_warning")
  })
  each_call(c(test_calls, screen_calls, adapter_calls, model_calls), function(call, name) {
    if (name != "dep_select") expect_equal(call(holed, y), call(x[-c(3, 9)], y[-c(3, 9)]), label = name)
    expect_equal(call(y, holed), call(y[-c(3, 9)], x[-c(3, 9)]), label = name)
  })
})

test_that("data that define no answer give NA and say why", {
  hopeless <- list(
    list(rep(2, 60), y), list(x, rep("a", 60)), list(rep(NA, 60), y), list(1, 1), list(numeric(), numeric())
  )
  for (case in hopeless) {
    each_call(c(coefficient_calls, test_calls, screen_calls["dep_matrix"]), function(call, name) {
      expect_warning(value <- call(case[[1]], case[[2]]), "constant|missing|too few", class = "rankdep_warning")
      expect_identical(unname(value[1]), NA_real_, label = name)
    })
    expect_match(dep_screen(case[[1]], case[[2]])$status, "constant|missing|too few")
    each_call(model_calls, function(call, name) {
      said <- tryCatch(call(case[[1]], case[[2]]), rankdep_error_input = identity, rankdep_warning = identity)
      expect_match(conditionMessage(said), "constant|missing|too few|a single value", label = name)
    })
    each_call(adapter_calls, function(call, name) {
      expect_identical(suppressWarnings(call(case[[1]], case[[2]])), if (name == "pcalg_test") NA_real_ else 1)
    })
  }
})

test_that("bad data are a classed error that names the cause", {
  bad <- list(
    "numbers as text, such as \"1,5\"" = c("1,5", paste0(2:60, ",5")),
    "numbers as text, such as \"n/a\"" = c(1:59, "n/a"),
    "numbers as text" = factor(paste0(1:60, ",5")),
    "Column \"50%s {id}\" of " = data.frame(x, `50%s {id}` = paste0("S", x), check.names = FALSE),
    "has 60 samples, but" = x[-1],
    "must hold numbers, dates or categories" = as.list(x),
    "must hold numbers, dates or categories" = x + 1i,
    "must hold numbers, dates or categories" = mean,
    "3 dimensions" = array(x, c(60, 1, 1))
  )
  for (j in seq_along(bad)) {
    each_call(entry_points, function(call, name) {
      error <- expect_error(call(bad[[j]], y), class = "rankdep_error_input")
      expect_match(conditionMessage(error), names(bad)[j], fixed = TRUE, label = name)
    })
  }
  each_call(adapter_calls, function(call, name) {
    for (j in c(1:3, 7)) expect_error(call(bad[[j]], y), names(bad)[j], fixed = TRUE, class = "rankdep_error_input")
  })
  each_call(c(coefficient_calls[-1], test_calls[3:5], screen_calls["listed"]), function(call, name) {
    expect_error(call(c(x[-1], Inf), y, copula = FALSE), "infinite values", class = "rankdep_error_input")
  })
})

test_that("bad options are a classed error in the user's own call", {
  each_call(c(entry_points[!names(entry_points) %in% c("rdc", "chs", "rdc_fit")], adapter_calls), function(call, name) {
    expect_error(call(x, y, epsilon = 1), "`epsilon` is not an option", class = "rankdep_error_input")
  })
  bad <- list(
    k = 0, k = 2.5, k = 1e9, s = 0, s = NA, f = "sin", B = 0, B = 1e12, tail = NA, p_min = 0, threads = 0, eps = 1
  )
  for (j in seq_along(bad)) {
    expect_error(
      do.call(rdc_test, c(list(x, y), bad[j])), paste0("`", names(bad)[j], "`"), class = "rankdep_error_input"
    )
  }
  bad <- list(eps = 0, sigma = -1, kernel = "cubic", copula = "no", max_rank = 0, adjust = "sidak", top = 0, max_p = 2)
  for (j in seq_along(bad)) {
    expect_error(
      do.call(dep_screen, c(list(x, y, method = "chs"), bad[j])), paste0("`", names(bad)[j], "`"),
      class = "rankdep_error_input"
    )
  }
  expect_identical(conditionCall(expect_error(chs(x, y, eps = -1))), quote(chs(x, y, eps = -1)))
})
