records <- c(
  "1 100 rs1 A G . . . GT 0/0 0|1 1/1",
  "1 200 . C T . . . GT:DP ./. 1|0:300 ./1:7",
  "1 300 rs3 A C,T . . . GT 1/2 2|2 0/0",
  "1 400 rs4 A . . . . GT 0/0 0/0 0/0",
  "2 50 rs1 G GA . . . GT:DS 0/1:0.75 0/0:. 1/1:2",
  "2 60 rs6 G A,C . . . GT:DS 0/1:1,0.25 0/0 2/2:0,1.5",
  "X 10 rs7 T A . . . GT 1 0/1 ."
)
ids <- c("rs1:A:G", "1:200:C:T", "rs3:A:C", "rs3:A:T", "rs1:G:GA", "rs6:G:A", "rs6:G:C", "rs7")
calls <- matrix(
  c(0, 1, 2, NA, 1, NA, 1, 0, 0, 1, 2, 0, 1, 0, 2, 1, 0, 0, 0, 0, 2, 1, 1, NA), 3,
  dimnames = list(letters[1:3], ids)
)
dosages <- replace(calls, 13:21, c(0.75, 0, 2, 1, 0, 0, 0.25, 0, 1.5))

test_that("every kind of call is read as the specification has it, in each format", {
  path <- write_vcf(records)
  for (path in c(path, write_vcf(c(records, ""), end = "\r\n"), lapply(c("z", "u", "b"), converted, path = path))) {
    expect_identical(open_genotypes(path, field = "GT")[, ], calls)
    expect_identical(open_genotypes(path, field = "DS")[, 5:7], replace(dosages[, 5:7], c(2, 5, 8), NA))
    expect_identical(open_genotypes(path)[, ], dosages)
    expect_equal(open_genotypes(path)$variants$maf[5], 2.75 / 6)
    expect_identical(open_genotypes(path)[c("c", "a"), c(8, 4, 4, 1)], dosages[c("c", "a"), c(8, 4, 4, 1)])
    expect_identical(open_genotypes(path)$variants$start, c(100, 200, 300, 300, 50, 60, 60, 10))
    expect_identical(colnames(open_genotypes(path, 0.4, "GT")), colnames(calls)[c(1, 2, 4, 5)])
  }
})

test_that("a larger file agrees with bcftools and plink2, in any order of reading", {
  set.seed(1)
  path <- example_file("variants.vcf.gz")
  text <- do.call(cbind, strsplit(run_tool("bcftools", "query -f '[%GT ]\\n'", path), " "))
  expected <- matrix(c(0, 1, 1, 2)[match(text, c("0|0", "0|1", "1|0", "1|1"))], 300)
  prefix <- tempfile()
  run_tool("plink2", "--vcf", path, "--make-bed --out", prefix)
  for (path in c(path, converted(path, "v"), converted(path, "b"), prefix, paste0(prefix, ".bim"))) {
    file <- open_genotypes(path)
    some <- c(sample(1500, 50), sort(sample(1500, 400)))
    expect_identical(unname(as.matrix(file)), expected)
    expect_identical(unname(file[, some]), expected[, some])
    expect_identical(dimnames(file), list(sprintf("P%03d", 1:300), paste0("v", 1:1500)))
    expect_equal(ncol(open_genotypes(path, 0.2)), sum(abs(colMeans(expected, TRUE) - 1) <= 0.6 + 1e-9))
  }
})

test_that("a broken file is refused with its place", {
  broken <- c(
    `line 10: it has 2 samples, not 3` = "1 5 a A G . . . GT 0/0 0/1",
    `line 10: it has more than 3` = "1 5 a A G . . . GT 0/0 0/1 1/1 0/0",
    `line 10: sample "b" has "A/G"` = "1 5 a A G . . . GT 0/0 A/G 1/1",
    `line 10: sample "c" has "0/2"` = "1 5 a A G . . . GT 0/0 0/1 0/2",
    `line 10: sample "c" has "1|"` = "1 5 a A G . . . GT 0/0 0/1 1|",
    `line 10: its position` = "1 5k a A G . . . GT 0/0 0/1 0/0", `line 10` = "1 5 a A"
  )
  for (cause in names(broken)) {
    expect_refused(open_genotypes(write_vcf(c(records[1], broken[[cause]]))), cause)
  }
  expect_refused(open_genotypes(write_vcf(records[1]), field = "DS"), "no variants with values of DS")
  expect_refused(open_genotypes(example_file("covariates.txt.gz")), "does not start as")
  expect_refused(open_genotypes(tempfile()), "is not a file")
  zipped <- gzfile(path <- tempfile(), "w")
  writeLines(readLines(write_vcf(records)), zipped)
  close(zipped)
  expect_refused(open_genotypes(path), "use bgzip")

  file <- open_genotypes(write_vcf(records))
  expect_refused(file[, "rs9"], "no such variant")
  write_vcf(records[-1], file$path)
  expect_refused(file[1, 1], "has changed")
  Sys.setFileTime(file$path, Sys.time() - 60)
  file <- open_genotypes(file$path)
  write_vcf(rev(records[-1]), file$path)
  expect_refused(file[1, 1], "has changed")
})

test_that("a file that is cut anywhere is refused", {
  set.seed(1)
  source <- example_file("variants.vcf.gz")
  prefix <- tempfile()
  run_tool("plink2", "--vcf", source, "--make-bed --out", prefix)
  for (path in c(vapply(c("z", "b", "u"), converted, "", path = source), paste0(prefix, ".bed"))) {
    bytes <- readBin(path, "raw", file.size(path))
    for (length in c(sample(length(bytes) - 1, 8), length(bytes) - 28)) {
      writeBin(bytes[seq_len(length)], path)
      expect_refused(open_genotypes(path), "cannot be read")
    }
  }
})

test_that("a file serves as the features of a screen, on the samples that all inputs have", {
  skip_if_not_installed("BiocParallel")
  set.seed(1)
  file <- unserialize(serialize(open_genotypes(example_file("variants.vcf.gz"), 0.45), NULL))
  y <- c(stats::setNames(rnorm(250), sample(rownames(file), 250)), stranger = 1)
  shared <- intersect(rownames(file), names(y))
  run <- function(...) as.list(suppressMessages(seeded(dep_screen(..., B = 999))))[c("x", "n", "p.value")]
  expect_message(dep_screen(file, y), "the 250 samples that all inputs have")
  expect_identical(run(file, y), run(file[shared, ], y[shared]))
  expect_identical(run(file, y, BPPARAM = BiocParallel::SerialParam()), run(file, y))
})

test_that("random calls are read as they were written, in each format", {
  for (seed in 1:15) {
    set.seed(seed)
    alternatives <- sample(3, 12, TRUE)
    expected <- NULL
    record <- function(place, count) {
      alleles <- lapply(sample(2, 3, TRUE, c(1, 4)), function(ploidy) sample(c(0:count, NA), ploidy, TRUE))
      expected <<- cbind(expected, sapply(seq_len(count), function(own) vapply(alleles, \(call) sum(call == own), 0)))
      written <- function(call) paste(ifelse(is.na(call), ".", call), collapse = sample(c("/", "|"), 1))
      depths <- if (runif(1) < 0.5) paste0(":", sample(c(".", 7, 70000), 3, TRUE))
      alternatives <- paste(c("C", "GT", "<DEL>")[seq_len(count)], collapse = ",")
      fields <- c(1, place, ". A", alternatives, ". . .", if (length(depths)) "GT:DP" else "GT")
      paste(c(fields, paste0(vapply(alleles, written, ""), depths)), collapse = " ")
    }
    path <- write_vcf(unlist(Map(record, 10 * 1:12, alternatives)), end = sample(c("\n", "\r\n"), 1))
    some <- sample(ncol(expected), 9, TRUE)
    for (path in c(path, converted(path, sample(c("z", "u", "b"), 1)))) {
      expect_identical(unname(open_genotypes(path)[, some]), expected[, some], label = paste("seed", seed))
    }
  }
})

test_that("stray spaces are passed over, blank lines are counted, and bare carriage returns are named", {
  path <- write_vcf(records)
  lines <- readLines(path)
  writeLines(c(lines[1:9], "  ", paste0(lines[-(1:9)], " ")), path)
  expect_identical(open_genotypes(path)[, ], dosages)
  expect_refused(open_genotypes(write_vcf(c(records[1], "", "1 5k a A G . . . GT 0/0 0/1 0/0"))), "line 11")
  expect_refused(open_genotypes(write_vcf(records, end = "\r")), "carriage returns")
})
