planted_screen <- function(...) {
  set.seed(1)
  y <- rnorm(80)
  x <- matrix(rnorm(80 * 60), 80, dimnames = list(NULL, c("%s {x}", paste0("g", 2:60))))
  x[, 1:15] <- x[, 1:15] + 1.5 * y
  x[, 60] <- 0
  dep_screen(x, y, ...)
}

test_that("a screen prints its counts and ten rows", {
  screen <- planted_screen()
  lines <- withr::with_options(list(width = 200), capture.output(print(screen)))
  significant <- sum(p.adjust(screen$p.value[1:59], "BH") <= 0.05)
  expect_identical(lines[2], paste0("59 tested, 1 skipped, ", significant, " significant (BH-adjusted p <= 0.05)"))
  expect_length(lines, 14)
  expect_match(lines[14], "50 more rows")
  expect_output(print(screen, n = Inf), "%s {x}", fixed = TRUE)
  expect_output(print(screen[0, ]), "No rows")
})

test_that("a count that may miss dropped rows says so", {
  expect_output(print(planted_screen(top = 5)), "at least 5 significant")
  expect_output(print(planted_screen()[-1, ]), "at least")
  for (whole in list(planted_screen(top = 40), planted_screen(max_p = 0.05), planted_screen()[30:1, ])) {
    expect_identical(summary(whole)$significant, summary(planted_screen())$significant)
  }
})

test_that("subsets stay screens while they have a screen's columns", {
  screen <- planted_screen()
  for (part in list(screen[2:4, ], subset(screen, p.value < 0.01), head(screen), screen[names(screen) != "n"])) {
    expect_s3_class(part, "dep_screen")
    expect_identical(summary(part)$tests, 59)
  }
  expect_identical(screen[1:2, c("x", "n")], data.frame(x = screen$x[1:2], n = 80L))
  expect_identical(screen[, "p.value"], screen$p.value)
  expect_identical(class(rbind(screen, screen)), "data.frame")
  screen$p.value <- NULL
  expect_output(print(screen), "statistic")
})

test_that("a summary counts the hits at each level", {
  screen <- planted_screen()
  found <- summary(screen, level = c(1e-8, 0.1))
  adjusted <- p.adjust(screen$p.value[1:59], "BH")
  expect_identical(found$significant$count, c(sum(adjusted <= 1e-8), sum(adjusted <= 0.1)))
  expect_identical(c(sum(found$p.type), sum(found$resolution)), c(59L, found$significant$count[2]))
  expect_output(print(found), "59 tested, 1 skipped, 60 rows here")
  expect_error(summary(screen, level = 5), "`level` must be", class = "rankdep_error_input")
})

test_that("rows bound or joined from elsewhere lose the screen's counts", {
  skip_if_not_installed("dplyr")
  screen <- planted_screen()
  notes <- data.frame(x = screen$x, note = 1)
  merged <- list(
    dplyr::bind_rows(screen, screen), dplyr::bind_rows(screen[1:3, ], planted_screen(method = "rdc")[1:3, ]),
    dplyr::left_join(screen, notes, by = "x"), merge(screen, notes), rbind.data.frame(screen, screen), screen[c(1, 1), ]
  )
  for (table in merged) {
    expect_no_match(capture.output(print(table), summary(table)), "tested")
    expect_error(generics::glance(table))
  }
  kept <- dplyr::arrange(dplyr::mutate(dplyr::filter(screen, p.value < 0.1), rank = 1), x)
  expect_output(print(kept), "59 tested")
})
