# Seeded draws of any shape, type and option. Each must give a proper result or a classed error.
any_column <- function(n) {
  values <- switch(sample(7, 1),
    rnorm(n), rpois(n, 0.3), runif(n) > 0.5, sample(letters[1:3], n, TRUE), rep(1, n), rcauchy(n) * 1e150,
    rnorm(n) * 1e-310
  )
  replace(values, runif(n) < sample(c(0, 0, 0.1), 1), NA)
}
any_frame <- function(n) list2DF(setNames(replicate(3, any_column(n), FALSE), 1:3))[seq_len(sample(3, 1, prob = 3:1))]
any_size <- function() sample(c(0:5, 9, 25, 70), 1, prob = c(rep(1, 6), 3, 5, 5))
any_options <- function(kinds = 1:6) {
  switch(sample(kinds, 1),
    list(), list(), list(method = "rdc", k = sample(c(1, 3, 30), 1), s = 10^sample(-8:8, 1)),
    list(method = "rdc", f = cos),
    list(method = "chs", copula = FALSE, eps = 10^sample(-12:5, 1)),
    list(method = "chs", kernel = "laplace", sigma = 10^sample(c(-200, -2:2, 200), 1), max_rank = sample(9, 1)),
    list(method = "chs", kernel = "laplace", sigma = 10^sample(c(-200, -2:9, 200), 1), eps = 10^sample(-12:5, 1))
  )
}
attempt <- function(run, arguments) {
  tryCatch(suppressWarnings(suppressMessages(do.call(run, arguments))), rankdep_error_input = function(error) NULL)
}

test_that("tests and screens give p-values or a classed error", {
  answered <- 0
  for (seed in 1:300) {
    set.seed(seed)
    n <- any_size()
    options <- any_options()
    run <- if (seed %% 2) dep_test else function(...) dep_screen(..., adjust = sample(c("BH", "maxT", "hommel"), 1))
    data <- list(any_frame(n), any_frame(n), if (runif(1) < 0.4) any_frame(n))
    result <- attempt(run, c(data, B = sample(c(1, 19, 200), 1), p_min = 1e-3, options))
    numbers <- c(result$p.value, result$adj.p.value, result$estimate, result$statistic, result$p.error)
    is_consistent <- identical(is.na(result$p.value), is.na(unname(result$statistic)))
    if (any(!is.na(result$p.value))) {
      withr::with_pdf(NULL, attempt(plot, list(result, if (is.data.frame(result)) "hits" else "data")))
    }
    is_proper <- is_consistent && !any(is.nan(numbers) | is.infinite(numbers))
    expect_true(is_proper && all(result$p.value > 0 & result$p.value <= 1, na.rm = TRUE), label = paste("seed", seed))
    answered <- answered + any(!is.na(result$p.value))
  }
  expect_gt(answered, 100)
})

test_that("matrices, selection, fits and the joint screen give numbers in range or a classed error", {
  answered <- numeric(4)
  for (seed in 1:400) {
    set.seed(seed)
    n <- any_size()
    data <- list(any_frame(n), any_frame(n))
    numbers <- switch(seed %% 4 + 1,
      attempt(dep_matrix, c(data, if (runif(1) < 0.3) list(method = "multiscale") else any_options(2:7))),
      attempt(dep_select, c(data, size = ncol(data[[1]]), any_options(2:7)))$statistic,
      attempt(function(x, ...) {
        fit <- rdc_fit(x, ..., ncomp = 2, ridge = sample(c(0, 1e-3), 1))
        c(fit$cor, 1 - fit$cor, abs(predict(fit, x = x)$x))
      }, c(data, any_options(2:4)[-1])),
      attempt(function(...) {
        screen <- dep_screen_joint(..., B = 99, p_min = 1e-3)
        c(screen$statistic, screen$r.squared, 1 - screen$r.squared, -log(screen$p.value))
      }, c(data, list(any_column(n)), any_options(c(2, 4))[-1]))
    )
    expect_false(any(is.nan(numbers) | is.infinite(numbers) | numbers < 0, na.rm = TRUE), label = paste("seed", seed))
    answered[seed %% 4 + 1] <- answered[seed %% 4 + 1] + any(!is.na(numbers))
  }
  expect_gt(min(answered), 15)
})

test_that("subjects, censored times, shapes and markers give proper numbers and plots, or a classed error", {
  withr::local_pdf(NULL)
  answered <- numeric(4)
  for (seed in 1:600) {
    set.seed(seed)
    n <- any_size()
    z <- if (runif(1) < 0.4) any_frame(n)
    subject <- sample(max(1, n %/% sample(c(1, 3, 8), 1)), n, TRUE)
    y <- any_column(n)
    y <- if (runif(1) < 0.5) y[subject] else y
    run <- if (runif(1) < 0.5) dep_test else function(...) dep_screen(..., adjust = sample(c("BH", "maxT"), 1))
    times <- suppressWarnings(survival::Surv(c(1, rpois(n, 5)), runif(n + 1) < runif(1))[-1])
    result <- switch(seed %% 4 + 1,
      attempt(run, list(any_frame(n), y, z, subject = subject, B = 19, tail = runif(1) < 0.7, p_min = 1e-3)),
      attempt(run, c(list(any_frame(n)), if (runif(1) < 0.7) list(times) else list(times[subject], subject = subject),
        z = list(z), B = 19
      )),
      attempt(dep_shape, list(any_frame(n), y, z)),
      attempt(dep_markers, list(any_frame(n), sample(3, n, TRUE), z, subject = if (runif(1) < 0.5) subject, B = 19))
    )
    p <- c(result$p.value, result$adj.p.value, result$p.monotone)
    numbers <- c(p, result$estimate, result$statistic, result$p.error, result$spearman)
    is_proper <- !any(is.nan(numbers) | is.infinite(numbers)) && all(p > 0 & p <= 1, na.rm = TRUE)
    expect_true(is_proper, label = paste("seed", seed))
    answered[seed %% 4 + 1] <- answered[seed %% 4 + 1] + any(!is.na(p))
    if (any(!is.na(result$p.value))) {
      attempt(plot, list(result, if (is.data.frame(result)) sample(c("hits", "volcano", "dots"), 1) else "data"))
    }
  }
  expect_gt(min(answered), 30)
})
