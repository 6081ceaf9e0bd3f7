set.seed(1)
file <- open_genotypes(example_file("variants.vcf.gz"))
bed <- read.delim(example_file("genes.bed.gz"), check.names = FALSE)
positions <- data.frame(id = bed$gene, chr = bed[[1]], start = bed$end)
genes <- `colnames<-`(t(bed[-(1:6)]), bed$gene)
z <- t(read.table(example_file("covariates.txt.gz"), header = TRUE, row.names = 1))
run <- function(...) suppressMessages(seeded(dep_cis(..., window = 1e5)))
numbers <- function(...) as.list(run(...))[1:13]
result <- run(file, genes, positions, z)

test_that("planted effects are found and named, with the linear model's slopes", {
  planted <- bed$planted[match(result$y, bed$gene)]
  expect_true(all(result$adj.p.value[planted != "none"] < 0.05))
  expect_lte(sum(result$adj.p.value[planted == "none"] < 0.05), 2)
  expect_match(result$resolution[planted == "dominance"], "^2x")
  expect_match(result$resolution[planted == "variance"], "x[24]$")
  expect_equal(result$adj.p.value, p.adjust(result$p.value, "BH"))
  expect_equal(result$lead.p.value <= result$threshold, result$adj.p.value <= 0.05)
  for (row in 1:40) {
    own <- result[row, ]
    variant <- file[, own$x]
    expect_equal(c(own$slope, own$slope.se), unname(coef(summary(lm(genes[, own$y] ~ variant + z)))[2, 1:2]))
    expect_equal(own$maf, 0.5 - abs(mean(variant, na.rm = TRUE) / 2 - 0.5))
    distances <- file$variants$start - positions$start[positions$id == own$y]
    expect_equal(own$distance, distances[colnames(file) == own$x])
    expect_equal(own$variants, sum(apply(file[, abs(distances) <= 1e5], 2, sd, na.rm = TRUE) > 0))
  }
})

test_that("a gene's p-value is the share of its permutations that do as well", {
  rare <- as.matrix(file)[, 700:800] * (runif(30300) < 0.03)
  cases <- list(list(file, rexp(300)), list(file, pmax(rnorm(300), 0)), list(rare, c(rnorm(60), rep(NA, 240))))
  for (case in cases) {
    values <- case[[2]]
    permuted <- replicate(3000, sample(values))
    dimnames(permuted) <- list(rownames(file), paste0("g", 1:3000))
    places <- data.frame(id = colnames(permuted), chr = 1, start = 3e6)
    found <- run(case[[1]], permuted, places, z, B = 2999, variants = if (is.matrix(case[[1]])) file$variants)
    ranks <- c(15, 150, 600, 1500)
    expect_true(all(abs(log(found$p.value[ranks] / (ranks / 3000))) < 3.5 * sqrt(2 / ranks)))
  }
})

test_that("the order and the form of the inputs do not matter", {
  skip_if_not_installed("BiocParallel")
  skip_if_not_installed("SummarizedExperiment")
  clean <- as.list(result)[1:13]
  expect_equal(numbers(file, genes[300:1, 40:1], positions[sample(40), ], z[sample(300), ]), clean)
  expect_equal(numbers(file, t(genes), positions, as.data.frame(z)), clean)
  expect_equal(numbers(file[, sample(1500)], genes, positions, z, variants = file$variants), clean)
  expect_equal(numbers(t(as.matrix(file)), genes, positions, z, variants = file$variants), clean)
  experiment <- SummarizedExperiment::SummarizedExperiment(list(values = t(genes)), colData = as.data.frame(z))
  expect_equal(numbers(file, experiment, positions, colnames(z)), clean)
  folder <- withr::local_tempdir()
  workers <- BiocParallel::SerialParam()
  expect_identical(numbers(file, genes, positions, z, BPPARAM = workers, checkpoint = folder), clean)
  expect_identical(numbers(file, genes, positions, z, checkpoint = folder, threads = 1), clean)
  expect_refused(run(file, genes + 1:300, positions, z, checkpoint = folder), "other data")
  expect_message(dep_cis(file, genes[-(1:20), ], positions, z[-300, ]), "the 279 samples")
  numbered <- function(values, order) `rownames<-`(values, 1:300)[order, ]
  counts <- numbered(file[, ], 1:300)
  found <- numbers(counts, numbered(genes, 300:1), positions, numbered(z, 1:300), variants = file$variants)
  expect_equal(found, clean)
})

test_that("windows that span units and chromosomes keep to their own variants", {
  variants <- data.frame(id = paste0("v", 1:6000), chr = rep(c(2, 1), each = 3000), start = 1:3000 * 100)
  counts <- matrix(rbinom(1000 * 6000, 2, 0.3), 1000, dimnames = list(NULL, variants$id))
  causal <- c(a = 1, b = 2900, c = 3001, d = 5500)
  places <- data.frame(id = letters[1:4], chr = c(2, 2, 1, 1), start = c(100, 2e5, 100, 1.5e5))
  places$end <- places$start + c(0, 0, 0, 1e4)
  found <- run(counts, `colnames<-`(counts[, causal] + rnorm(4000), names(causal)), places, variants = variants, B = 99)
  found <- found[order(found$y), ]
  expect_equal(found$x, paste0("v", causal))
  expect_equal(found$variants, c(1001, 2001, 1001, 2101))
})

test_that("every gene keeps a row, and bad input is named", {
  odd <- cbind(genes[, 1:3], flat = 1, far = rnorm(300), lost = rnorm(300))
  odd[1:10, 1] <- NA
  found <- run(file, odd, rbind(positions, data.frame(id = c("flat", "far"), chr = c(1, 2), start = 3e6)), z)
  expect_equal(found$status, c("ok", "ok", "ok", "constant", "no variants", "no position"))
  own <- found[found$y == "gene01", ]
  expect_equal(own$slope, coef(lm(odd[, 1] ~ file[, own$x] + z))[[2]])
  expect_output(print(found), "6 genes here, 3 tested")
  expect_refused(run(file, genes, transform(positions, chr = 5)), "No variant lies within")
  expect_refused(run(file, unname(genes), positions), "among the features' names")
  expect_refused(run(file, genes, rbind(positions, positions[1, ])), "is repeated")
  expect_refused(run(as.matrix(file), genes, positions), "`variants` must give")
  expect_refused(run(file, genes, positions, B = 10), "`B`")
})

test_that("both plots are drawn", {
  withr::local_pdf(NULL)
  expect_identical(plot(result), result)
  locus <- locus_points(result, result$y[1], NULL, NULL)
  expect_equal(nrow(locus$variants), result$variants[1])
  expect_gt(locus$variants$r2[which.min(locus$variants$p.value)], 0.8)
  expect_refused(plot(result, "locus", result$y[30]), "Pass `phenotypes` again")
  expect_no_error(plot(subset(result, p.value < 1), "locus", result$y[30], phenotypes = genes))
  turned <- locus_points(result, result$y[30], file[300:1, ], t(genes[300:1, ]))
  expect_equal(turned, locus_points(result, result$y[30], NULL, genes))
  expect_s3_class(rbind(result, result), "data.frame", exact = TRUE)
})

test_that("a subset of the samples is matched however it is spelt, and the message shows what was done", {
  some <- 200:1
  clean <- numbers(file, genes[some, ], positions, B = 99)
  ids <- rownames(genes)[some]
  for (own in list(tolower(ids), sub("P0*", "P-", ids), paste0(ids, ".bam"), replace(ids, 1:9, tolower(ids[1:9])))) {
    expect_identical(numbers(file, `rownames<-`(genes[some, ], own), positions, B = 99), clean)
  }
  said <- function(...) paste(capture_messages(dep_cis(..., window = 1e4, B = 99)), collapse = "")
  renamed <- `rownames<-`(genes[some, ], c("stranger", tolower(ids[-1])))
  expect_match(said(file, renamed, positions), "\"P001\" with \"p001\".*the 199 samples.*Left out: \"stranger\"")
  expect_refused(run(file, `rownames<-`(renamed, paste0("GSM", some)), positions), "nothing in common: \"GSM200\"")
  numbered <- `rownames<-`(file[, ], 300:1)
  sorted <- data.frame(genes, row.names = NULL)[order(genes[, 1]), ]
  expect_match(said(numbered, sorted, positions, variants = file$variants), "only row numbers")
  headed <- `rownames<-`(genes, paste0("X", 300:1))[some, ]
  expect_identical(numbers(numbered, headed, positions, variants = file$variants, B = 99), clean)
})

test_that("genes are placed as files spell them, and what is lost is counted", {
  few <- genes[, 1:3]
  places <- transform(positions[1:3, ], id = c("HLA-A", " gene02 ", "7SK"))
  clean <- numbers(file, few, positions, B = 99)
  headed <- `colnames<-`(few, make.names(trimws(places$id)))
  found <- run(file, headed, setNames(places, c("ID", "Chr", "START")), B = 99)
  expect_identical(as.list(found)[2:13], clean[-1])
  expect_setequal(found$y, c("HLA.A", "gene02", "X7SK"))
  expect_drawn(plot(found), found$y[1])
  expect_message(dep_cis(file, few, positions[-2, ], B = 99), "lacks 1 feature, left out: \"gene02\"")
  moved <- transform(positions, chr = replace(chr, 1, "chrX"))
  expect_message(dep_cis(file, few, moved, B = 99), "1 feature on chromosomes that `genotypes` lacks")
  expect_refused(run(file, few, transform(positions, start = start / 1e6)), "not whole bases")
  expect_refused(run(file, few, transform(positions, start = replace(start, 9, "n/a"))), "such as \"n/a\".")
  expect_refused(run(file, few, setNames(positions, c("gene", "chr", "start"))), "and has \"gene\", \"chr\"")
})

test_that("covariates and genotypes that would spoil a result are named", {
  few <- genes[, 1:3]
  expect_refused(run(file, few, positions, cbind(z, PC5 = NA)), "\"PC5\" is missing for every sample")
  expect_refused(run(file, few[1:2, ], positions), "too few samples with all inputs: 2")
  expect_message(dep_cis(file, few, positions, replace(z, 1:5, NA), B = 99), "5 samples with a missing covariate")
  for (stray in c("n/a", "\u22120.5", "0,5")) {
    expect_refused(run(file, few, positions, replace(z, 700, stray)), "Column \"PC2\" of `z` holds numbers as text")
  }
  expect_refused(run(file, data.frame(few, sex = c("f", "m")), positions), "\"sex\" has \"f\", \"m\"")
  expect_refused(run(file, few[, 0], positions), "`phenotypes` has no features")
  counts <- file[, 1:50]
  for (form in c(identity, as.data.frame, function(own) Matrix::Matrix(own, sparse = TRUE))) {
    expect_refused(run(form(counts - 1), few, positions, variants = file$variants), "has the value -1")
    expect_refused(run(form(replace(counts, 7, 3)), few, positions, variants = file$variants), "has the value 3")
  }
})

test_that("a locus plot takes the assay that was mapped, and allows for depth", {
  skip_if_not_installed("SummarizedExperiment")
  experiment <- SummarizedExperiment::SummarizedExperiment(list(other = t(genes)^2, values = t(genes)))
  found <- run(file, experiment, positions, z, assay = "values", B = 99)
  expect_equal(locus_points(found, found$y[30], NULL, experiment), locus_points(found, found$y[30], NULL, genes))
  set.seed(1)
  depth <- exp(rnorm(300))
  lead <- result[result$y == "gene01", ]$x
  rate <- exp(3 + 0.2 * replace(file[, lead], is.na(file[, lead]), 0))
  found <- run(file, cbind(gene01 = rpois(300, depth * rate)), positions, depth = depth, B = 99)
  expect_lt(min(locus_points(found, "gene01", NULL, NULL)$variants$p.value), 1e-6)
})

test_that("calls that one batch lacks keep the level, though the batches differ in spread", {
  set.seed(1)
  is_typed <- 1:150 > 100
  calls <- matrix(rbinom(150 * 3000, 2, 0.3), 150, dimnames = list(1:150, paste0("v", 1:3000)))
  calls[!is_typed, ] <- NA
  noise <- matrix(rnorm(150 * 3000) * (1 + is_typed), 150, dimnames = dimnames(calls))
  places <- data.frame(id = colnames(calls), chr = 1, start = 1:3000 * 1e6)
  found <- run(calls, noise, places, variants = places)
  expect_lt(sum(found$p.value <= 0.05), qbinom(0.999, 3000, 0.05))
  expect_lt(sum(found$p.value <= 0.005), qbinom(0.999, 3000, 0.005))
  expect_equal(run(2 - calls, noise, places, variants = places)$p.value, found$p.value, tolerance = 1e-3)
})
