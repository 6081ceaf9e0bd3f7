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
  home <- Sys.getpid()
  deadly <- function(u) if (Sys.getpid() == home) u else tools::pskill(Sys.getpid(), tools::SIGKILL)
  for (back_end in list(BiocParallel::MulticoreParam(2), BiocParallel::SnowParam(2, manager.hostname = "localhost"))) {
    expect_error(
      suppressWarnings(dep_screen(round(genes[, 1:9]), age, method = "rdc", f = deadly, BPPARAM = back_end)),
      "A worker did not finish",
      class = "rankdep_error_worker"
    )
  }
})

test_that("a worker's refusal keeps its class", {
  expect_error(
    dep_screen(matrix(1:4e5, 20), BPPARAM = BiocParallel::SerialParam()), "`top`",
    class = "rankdep_error_limit"
  )
})
