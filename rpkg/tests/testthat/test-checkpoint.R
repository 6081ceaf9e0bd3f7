skip_on_os("windows")
genes <- all_leukemia$expression[1:60, 1:400]
age <- all_leukemia$samples$age[1:60]
# Each tie pattern calls `f`, which can therefore end the process part of the way through.
screen_in <- function(folder, f = tanh, x = round(3 * genes), seed = 1, ...) {
  set.seed(seed)
  rankdep::dep_screen(x, age, method = "rdc", k = 3, f = f, B = 199, p_min = 1e-5, checkpoint = folder, ...)
}
counting <- function(counter, most = Inf, signal = tools::SIGKILL) {
  function(u) {
    counter$calls <- counter$calls + 1
    if (counter$calls == most) tools::pskill(Sys.getpid(), signal)
    if (counter$calls >= most) Sys.sleep(60)
    tanh(u)
  }
}
whole <- screen_in(NULL)

test_that("after an interrupt, a kill or a dead worker, the same call goes on to the same result", {
  skip_if_not_installed("BiocParallel")
  skip_if_not_installed("callr")
  # In a process of its own, which may die.
  ended <- function(most, signal, workers = 0) {
    function(folder) {
      run <- function(screen_in, counting, genes, age, folder, most, signal, workers) {
        environment(screen_in) <- environment()
        back_end <- if (workers) BiocParallel::MulticoreParam(workers)
        screen_in(folder, counting(list2env(list(calls = 0)), most, signal), BPPARAM = back_end)
      }
      functions <- lapply(list(screen_in, counting), `environment<-`, baseenv())
      process <- callr::r_bg(run, c(functions, list(genes, age, folder, most, signal, workers)))
      process$wait()
    }
  }
  endings <- list(ended(250, tools::SIGINT), ended(250, tools::SIGKILL), ended(150, tools::SIGKILL, 2))
  for (end in endings) {
    folder <- withr::local_tempfile()
    end(folder)
    files <- list.files(folder, full.names = TRUE)
    expect_true(length(files) %in% 5:15)
    writeBin(readBin(files[1], "raw", 100), files[1])
    counter <- list2env(list(calls = 0))
    expect_identical(screen_in(folder, counting(counter)), whole)
    expect_lt(counter$calls, 320)
    expect_identical(screen_in(folder, BPPARAM = BiocParallel::SerialParam()), whole)
  }
})

test_that("a folder from another screen is refused by name, and left as it is", {
  folder <- file.path(withr::local_tempfile(), "50%s {x}")
  screen_in(folder)
  before <- tools::md5sum(list.files(folder, full.names = TRUE))
  expect_refused(screen_in(folder, x = replace(round(3 * genes), 23999, 0)), "{x}\" holds a screen with other data")
  expect_refused(screen_in(folder, adjust = "holm"), "other options")
  expect_refused(screen_in(folder, f = atan), "other options")
  expect_refused(screen_in(folder, seed = 2), "another seed")
  expect_identical(tools::md5sum(list.files(folder, full.names = TRUE)), before)
  expect_refused(screen_in(names(before)[1]), "cannot be used as a folder")
  expect_refused(screen_in(TRUE), "`checkpoint` must be the path")
})

test_that("whichever units are lost or damaged, every kind of screen goes on to the same result", {
  subject <- rep(1:20, 3)
  kinds <- list(
    list(genes[, 1:40], top = 30), list(genes[, 1:90], age, adjust = "maxT"),
    list(genes[, 1:90], age > 30, genes[, 99]), list(genes[, 1:90], age, subject = subject),
    list(genes[, 1:90], survival::Surv(age, subject > 5), adjust = "maxT")
  )
  for (seed in 1:10) {
    folder <- withr::local_tempfile()
    arguments <- c(kinds[[seed %% 5 + 1]], B = 99, p_min = 1e-3)
    run <- function(...) suppressWarnings(suppressMessages(seeded(do.call(dep_screen, c(arguments, list(...))), seed)))
    run(checkpoint = folder)
    for (file in sample(list.files(folder, full.names = TRUE), 6)) {
      bytes <- readBin(file, "raw", file.size(file))
      place <- sample(13:length(bytes), 1)
      damaged <- list(NULL, bytes[seq_len(place - 1)], replace(bytes, place, !bytes[place]))[[sample(3, 1)]]
      if (is.null(damaged)) unlink(file) else writeBin(damaged, file)
    }
    expect_identical(run(checkpoint = folder), run(), label = paste("seed", seed))
  }
})
