genes <- all_leukemia$expression[, 1:100]
lineage <- all_leukemia$samples$lineage

test_that("threads and forks change nothing", {
  skip_on_os("windows")
  run <- function(threads) seeded(dep_screen(genes, lineage, p_min = 1e-8, threads = threads))
  threaded <- run(2)
  expect_identical(run(1), threaded)
  expect_identical(parallel::mclapply(c(2, 2), run, mc.cores = 2), list(threaded, threaded))
})

test_that("results are plain values that survive saving", {
  results <- list(dep_test(genes[, 1], lineage), dep_screen(genes, lineage, method = "rdc", f = tanh, p_min = 1e-5))
  path <- withr::local_tempfile()
  saveRDS(results, path)
  expect_identical(readRDS(path), results)
})

test_that("an interrupt ends a long call, and the next call works", {
  skip_if_not_installed("callr")
  skip_on_os("windows")
  started <- withr::local_tempfile()
  process <- callr::r_bg(args = list(started), function(started) {
    # Hours of work, unless it is interrupted. The first use of `f` shows that it is under way.
    signal <- function(u) if (file.create(started)) sin(u)
    x <- rnorm(2e5)
    outcome <- tryCatch(rankdep::rdc_test(x, x, f = signal, B = 1e7, tail = FALSE), interrupt = \(e) "interrupted")
    list(outcome, rankdep::rdc(1:50, 1:50))
  })
  withr::defer(process$kill())
  while (process$is_alive() && !file.exists(started)) Sys.sleep(0.05)
  Sys.sleep(0.5)
  process$interrupt()
  process$wait(120000)
  expect_identical(process$get_result(), list("interrupted", 1))
})

test_that("threads default to what the scheduler allows", {
  skip_if_not_installed("callr")
  threads <- function(...) callr::r(function() rankdep:::thread_count(), env = c(...))
  expect_identical(threads(SLURM_JOB_ID = "7", SLURM_CPUS_PER_TASK = "1"), 1L)
  expect_identical(threads(NSLOTS = "1"), 1L)
})

test_that("the defaults in R's signatures are the engine's", {
  shown <- c(formals(rdc)[c("k", "s")], formals(chs)["eps"], formals(dep_test.default)["B"])
  expect_identical(lapply(shown, eval), process$defaults[names(shown)])
})

test_that("running short of memory is a classed error, and R lives on", {
  skip_on_os(c("windows", "mac"))
  calls <- c(
    "x <- rnorm(3e6); dep_test(x, x, B = 19)", "x <- rnorm(6e6); rdc(x, x, f = cos, s = 30)",
    "chs(matrix(rnorm(1.6e5), 2e4), rnorm(2e4))", "dep_matrix(matrix(rnorm(1.2e5), 8))"
  )
  for (call in calls) {
    code <- paste0("library(rankdep); tryCatch({", call, "}, rankdep_error_limit = function(error) cat('refused'))")
    rscript <- file.path(R.home("bin"), "Rscript")
    limited <- paste("ulimit -v 900000; OPENBLAS_NUM_THREADS=1", rscript, "-e", shQuote(code))
    expect_identical(system(limited, intern = TRUE), "refused", label = call)
  }
})
