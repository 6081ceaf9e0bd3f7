skip_if_not_installed("BiocParallel")
skip_on_os("windows")
genes <- all_leukemia$expression[1:60, 1:400]
age <- all_leukemia$samples$age[1:60]

test_that("socket and forked workers give the local result", {
  screens <- function(...) {
    list(
      seeded(dep_screen(genes, method = "rdc", top = 50, B = 999, p_min = 1e-8, ...)),
      seeded(dep_screen(round(genes[, 1:40]), age, adjust = "maxT", B = 499, ...)),
      seeded(dep_screen_joint(genes[, 1:6], genes[, 7:12], age, f = tanh, k = 8, B = 499, ...))
    )
  }
  local <- suppressMessages(screens())
  sockets <- BiocParallel::bpstart(BiocParallel::SnowParam(2, manager.hostname = "localhost"))
  withr::defer(BiocParallel::bpstop(sockets))
  expect_identical(screens(BPPARAM = sockets), local)
  expect_identical(screens(BPPARAM = BiocParallel::MulticoreParam(2)), local)
})

test_that("a killed worker is an error, never a shorter table", {
  skip_if_not_installed("callr")
  # The other worker complains when its manager hangs up, so all this runs out of sight.
  errors <- callr::r(args = list(round(genes[, 1:9]), age), function(x, y) {
    home <- Sys.getpid()
    deadly <- function(u) if (Sys.getpid() == home) u else tools::pskill(Sys.getpid(), tools::SIGKILL)
    screen <- function(workers) rankdep::dep_screen(x, y, method = "rdc", f = deadly, BPPARAM = workers)
    back_ends <- list(BiocParallel::MulticoreParam(2), BiocParallel::SnowParam(2, manager.hostname = "localhost"))
    lapply(back_ends, function(workers) tryCatch(screen(workers), error = identity))
  })
  for (error in errors) {
    expect_error(stop(error), "A worker did not finish", class = "rankdep_error_worker")
  }
})

test_that("a worker's refusal keeps its class", {
  expect_error(
    dep_screen(matrix(1:4e5, 20), BPPARAM = BiocParallel::SerialParam()), "`top`",
    class = "rankdep_error_limit"
  )
})

test_that("fresh workers read sparse and on-disk data, and a custom f that uses the workspace", {
  skip_if_not_installed("HDF5Array")
  counts <- pmax(round(genes[, 1:80] - 6), 0)
  withr::defer(rm("bend", "steepness", envir = globalenv()))
  f <- local(envir = globalenv(), {
    steepness <- 2
    bend <- function(u, times = 1) if (times == 0) tanh(steepness * u) else bend(u, times - 1)
    function(u) bend(u)
  })
  run <- function(x, ...) seeded(dep_screen(x, age, method = "rdc", k = 3, f = f, B = 199, p_min = 1e-4, ...))
  for (x in list(Matrix::Matrix(counts, sparse = TRUE), HDF5Array::writeHDF5Array(counts, with.dimnames = TRUE))) {
    expect_identical(run(x, BPPARAM = BiocParallel::SnowParam(2, manager.hostname = "localhost")), run(counts))
  }
})

test_that("each kind of screen is the same in parts, and each worker is sent its own features", {
  sent <- NULL
  suppressMessages(trace(
    "run_job", function() sent <<- c(sent, parent.frame()$job$study$features$x$count),
    where = asNamespace("rankdep"), print = FALSE
  ))
  withr::defer(suppressMessages(untrace("run_job", where = asNamespace("rankdep"))))
  back_end <- BiocParallel::SerialParam()
  back_end$workers <- 4L
  wide <- all_leukemia$expression[1:60, ]
  kinds <- list(
    list(wide, age), list(wide, genes[, 1:9], pairs = cbind(1:2000, 1 + 0:1999 %/% 250)), list(genes[, 1:40]),
    list(genes[, 1:70], genes[, 71], age), list(genes[, 1:70], genes[, 71:90], adjust = "maxT")
  )
  for (kind in kinds) {
    run <- function(...) suppressWarnings(seeded(do.call(dep_screen, c(kind, B = 99, tail = FALSE, list(...)))))
    expect_identical(run(BPPARAM = back_end), run())
  }
  expect_length(sent, 20)
  expect_lt(max(sent[1:8]), 0.4 * 2000)
})
