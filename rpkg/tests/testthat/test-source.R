skip_if_not_installed("HDF5Array")
counts <- seeded(Matrix::rsparsematrix(4500, 2000, 0.01, rand.x = function(n) 3 + rpois(n, 4)))

# A block's values, with features in rows.
in_rows <- function(block) {
  values <- if (is.null(block$sparse)) block$matrix else as.matrix(block$sparse[, block$which, drop = FALSE])
  unname(if (isTRUE(block$in_rows)) values else t(values))
}

test_that("on-disk features come back whole, however they are stored", {
  layouts <- list(
    as_10x_file(counts),
    HDF5Array::writeHDF5Array(counts, chunkdim = c(700, 100), level = 0, as.sparse = FALSE)
  )
  rows <- 2000:3
  for (stored in layouts) {
    features <- as_features(stored, "x", in_rows = TRUE)
    for (held in list(1:4500, c(5:900, 3000:4400))) {
      read <- feature_reader(subset_features(features, held), rows, withr::local_tempfile())
      for (which in unname(split(held, seq_along(held) %/% 1000))) {
        expected <- as.matrix(counts[which, rows])
        expect_identical(in_rows(read(which)), unname(expected))
      }
    }
  }
})

test_that("a file that is stored by sample is read once, however many blocks are asked for", {
  stored <- as_10x_file(counts)
  read <- feature_reader(as_features(stored, "x", in_rows = TRUE), 1:2000, withr::local_tempfile())
  first <- read(1:10)
  unlink(DelayedArray::path(stored))
  expect_identical(in_rows(read(4001:4500)), unname(as.matrix(counts[4001:4500, ])))
  expect_identical(read(1:10), first)
})

test_that("every class of sparse matrix gives the screen of its dense values", {
  set.seed(1)
  counts <- matrix(rpois(200 * 30, 0.3), 200, dimnames = list(NULL, paste0("gene", 1:30)))
  age <- replace(runif(200), c(3, 150), NA)
  run <- function(x) as.data.frame(seeded(suppressMessages(dep_screen(x, age))))
  sparse <- Matrix::Matrix(counts, sparse = TRUE)
  expect_true("saddlepoint" %in% run(counts)$p.type)
  for (x in list(sparse, methods::as(sparse, "TsparseMatrix"), methods::as(sparse, "RsparseMatrix"))) {
    expect_identical(run(x), run(counts))
  }
  expect_identical(run(methods::as(sparse, "nMatrix")), run(counts > 0))
  sparse[1:2, "gene7"] <- -99
  expect_error(run(sparse), "gene7.* -99", class = "rankdep_error_input")
})
