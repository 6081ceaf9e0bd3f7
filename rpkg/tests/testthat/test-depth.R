set.seed(1)
# Independent genes in cells, with cells in rows.
draw_cells <- function(cells = 600, genes = 80, depth = exp(rnorm(cells, 7, 0.5))) {
  matrix(rpois(cells * genes, outer(depth, exp(rnorm(genes, -7, 1.2)))), cells)
}
# Two groups of bulk samples, of which the second is three times as deep, with genes in rows.
draw_bulk <- function(each, genes = 400, amounts = rgamma(2 * each * genes, 15, 15)) {
  sizes <- rep(c(1, 3), each = each) * exp(rnorm(2 * each, sd = 0.2))
  matrix(rpois(2 * each * genes, outer(exp(rnorm(genes, 4, 2)), sizes) * amounts), genes)
}
run <- function(...) suppressMessages(seeded(dep_screen(...)))
hits <- function(...) sum(run(...)$adj.p.value <= 0.01, na.rm = TRUE)
method_of <- function(...) attr(run(..., B = 99), "about")$depth$method
tests_of <- function(...) as.list(run(...))[c("x", "statistic", "p.value")]

test_that("cells give no false hits, and the same tests however they were normalised", {
  counts <- draw_cells()
  depth <- rowSums(counts)
  label <- runif(600) < plogis(3 * scale(log(depth))[, 1])
  clean <- tests_of(counts, label, depth = depth)
  expect_gt(min(p.adjust(clean$p.value, "BH"), na.rm = TRUE), 0.01)
  scaled <- counts / depth * 1e4
  for (values in list(counts, scaled, log1p(scaled), log2(scaled + 1), signif(log1p(scaled), 5), round(100 * scaled))) {
    expect_equal(tests_of(values, label, depth = depth), clean)
    expect_equal(c(hits(values, label), hits(values)), c(0, 0))
    expect_gt(hits(values, depth = FALSE), 100)
  }
  expect_equal(tests_of(Matrix::Matrix(t(counts), sparse = TRUE), label, depth = depth, features = "rows"), clean)
})

test_that("stray columns and estimated counts do not hide the counts", {
  counts <- draw_cells(genes = 200)
  depth <- rowSums(counts)
  label <- runif(600) < plogis(3 * scale(log(depth))[, 1])
  strays <- data.frame(donor = sample(letters[1:3], 600, TRUE), umap = rnorm(600) + label, share = runif(600, 0, 9))
  for (values in list(counts, log1p(counts / depth * 1e4))) {
    screen <- run(cbind(as.data.frame(values), strays, reads = 1.5 * depth), label)
    expect_equal(setdiff(screen$x[which(screen$adj.p.value <= 0.01)], "reads"), "umap")
  }
  expect_equal(hits(replace(counts, counts == 0, NA), label), 0)
  estimates <- draw_bulk(20) * ifelse(1:400 %% 3 == 0, 0.93, 1)
  expect_equal(hits(estimates, gl(2, 20), features = "rows"), 0)
})

test_that("even depth itself finds nothing in highly expressed genes", {
  depth <- exp(rnorm(3000, 7, 0.5))
  counts <- cbind(draw_cells(3000, 200, depth), matrix(rpois(3000 * 20, depth / 10), 3000))
  expect_equal(hits(counts, depth, depth = depth), 0)
})

test_that("bulk counts give no false hits where the groups do not overlap in depth", {
  skip_if_not_installed("edgeR")
  group <- gl(2, 100)
  on_or_off <- rgamma(200 * 400, 15, 15) * (runif(200 * 400) < rep(c(0.5, 1, 1, 1), 100))
  for (counts in list(draw_bulk(100), draw_bulk(100, amounts = on_or_off))) {
    expect_gt(hits(counts, group, features = "rows", depth = FALSE), 200)
    for (values in list(counts, edgeR::cpm(counts), edgeR::cpm(counts, log = TRUE), limma::voom(counts)$E)) {
      expect_equal(method_of(values, group, features = "rows"), "quantiles")
      expect_equal(hits(values, group, features = "rows"), 0)
    }
  }
})

test_that("genes that rise in one group are found, and do not make the others fall", {
  group <- gl(2, 60)
  counts <- draw_bulk(60, amounts = rgamma(48000, 15, 15) * (1 + outer(1:400 <= 60, group == 2)))
  screen <- run(counts, group, features = "rows")
  found <- screen[which(screen$adj.p.value <= 0.01), ]
  expect_gte(sum(as.integer(found$x) <= 60 & found$spearman > 0), 55)
  expect_lte(sum(as.integer(found$x) > 60), 4)
})

test_that("a gene that is much of the total gives no dependence to the others", {
  depth <- exp(rnorm(2000, 7, 0.3))
  others <- draw_cells(2000, 150, depth)
  for (amount in list(1, rgamma(2000, 2, 2))) {
    counts <- cbind(rpois(2000, depth * amount / 3), others)
    for (values in list(counts, log1p(counts / rowSums(counts) * 1e4))) {
      expect_equal(hits(values, pairs = cbind(1, 2:151)), 0)
    }
  }
  # Where the machine fixes the totals, they are the depth.
  shares <- cbind(rgamma(2000, 1) * 60, matrix(rgamma(2000 * 150, 0.5), 2000))
  counts <- matrix(rpois(length(shares), depth / 4 * prop.table(shares, 1)), 2000)
  expect_equal(hits(counts, rowSums(counts) > median(rowSums(counts))), 0)
})

test_that("genotypes, scores, arrays and counts without a common depth are left alone", {
  trait <- rnorm(200)
  tables <- list(
    genotypes = matrix(rbinom(8000, 2, plogis(trait)), 200),
    dosages = matrix(round(pmin(2, pmax(0, trait + rnorm(8000))), 3), 200),
    answers = matrix(rbinom(8000, 6, plogis(trait - 1)), 200),
    sliders = matrix(round(pmin(100, pmax(0, 50 + 20 * trait + rnorm(8000, sd = 20)))), 200),
    arrays = all_leukemia$expression[c(1:128, 1:72), ],
    rounded = round(all_leukemia$expression[c(1:128, 1:72), ], 2),
    grades = pmax(round(all_leukemia$expression[c(1:128, 1:72), 1:40] - 6), 0),
    spending = matrix(rexp(8000) * (runif(8000) < 0.06), 200),
    events = matrix(rpois(8000, 3), 200)
  )
  tables$coded <- replace(tables$answers, 5, 99)
  tables$with_age <- cbind(tables$answers, round(runif(200, 20, 80)))
  tables$intensities <- round(2^tables$arrays)
  for (name in names(tables)) {
    expect_null(method_of(unname(tables[[name]]), trait), label = name)
  }
})

test_that("it asks where it cannot tell and depth matters", {
  depth <- exp(rnorm(400, 7, 0.5))
  per_length <- t(t(draw_cells(400, 60, depth)) / runif(60, 1, 3)) / depth * 1e4
  marks <- matrix(round(rnorm(400 * 30, 10 * log(depth) - 10, 8)), 400)
  expect_refused(dep_screen(per_length), "such as TPM")
  expect_refused(dep_screen(marks), "counts or other measurements")
  expect_refused(dep_screen(draw_cells(400, 24, depth)), "too few features")
  normalised <- log1p(draw_cells(400, 60, depth) / depth * 1e4)
  expect_refused(dep_screen(scale(normalised[, colSums(normalised) > 0])), "such as TPM")
  expect_refused(dep_screen(normalised[, 1:12]), "too few features")
  estimates <- draw_bulk(20) * runif(16000, 0.9, 1.1)
  expect_refused(dep_screen(estimates, gl(2, 20), features = "rows"), "counts or other measurements")
  expect_equal(hits(estimates, gl(2, 20), features = "rows", depth = TRUE), 0)
  expect_null(method_of(per_length, rep(1:2, 200)))
  expect_equal(method_of(per_length, depth = TRUE), "covariate")
  expect_equal(hits(per_length[, 1:10], depth = depth), 0)
})

test_that("depth is checked, and combines with any z", {
  counts <- draw_cells()
  for (depth in list("yes", NA, 2, list(1))) expect_refused(dep_screen(counts, depth = depth), "`depth` must be")
  expect_refused(dep_screen(counts, depth = 1:10), "`depth`")
  expect_refused(dep_screen(counts, depth = -(1:600)), "not negative")
  expect_refused(dep_screen(counts, depth = log(rowSums(counts))), "logarithms")
  expect_refused(dep_screen(matrix(rnorm(600), 20), depth = TRUE), "not counts")

  batch <- sample(c("a", "b", "c"), 600, replace = TRUE)
  age <- runif(600)
  for (case in list(list(z = batch, effect = 1 + (batch == "a")), list(z = age, effect = exp(2 * age)))) {
    counts <- draw_cells()
    counts[, 1:10] <- rpois(6000, rowSums(counts) / 200 * case$effect)
    y <- scale(case$effect)[, 1] + scale(log(rowSums(counts)))[, 1] + rnorm(600)
    expect_gte(hits(counts, y), 5)
    expect_equal(hits(counts, y, case$z), 0)
  }
})

test_that("every kind of screen adjusts, and says so", {
  counts <- draw_cells()
  label <- rowSums(counts) > median(rowSums(counts))
  expect_message(screen <- dep_screen(counts, runif(600)), "Adjusted for depth: the counts in `x`")
  expect_output(print(screen), "compared among samples of like depth")
  expect_equal(hits(counts, label, adjust = "maxT", B = 999), 0)
  expect_equal(hits(counts[, 1:40], counts[, 41:80], method = "rdc", depth = rowSums(counts)), 0)
  joint <- suppressMessages(seeded(dep_screen_joint(counts, counts, label, pairs = cbind(1:20, 21:40), B = 199)))
  expect_gt(min(joint$adj.p.value), 0.01)
  matrices <- lapply(c(TRUE, FALSE), function(depth) seeded(dep_matrix(counts, depth = depth)))
  expect_lt(median(matrices[[1]]), 0.8 * median(matrices[[2]]))
  expect_equal(attr(matrices[[1]], "depth")$method, "strata")
  skip_if_not_installed("BiocParallel")
  expect_identical(run(counts, label, BPPARAM = BiocParallel::SerialParam()), run(counts, label))
})

test_that("genes that one batch lacks do not make it seem shallow", {
  batch <- rep(c(TRUE, FALSE), 1000)
  bulk <- t(draw_bulk(30, 300))
  for (counts in list(blood_cells$counts[, 1:400], bulk, bulk[c(1:10, 51:60), ])) {
    is_first <- batch[seq_len(nrow(counts))]
    gone <- seq(1, ncol(counts), 4)
    counts[is_first, gone] <- NA
    expect_lt(abs(median(run(counts, is_first)$auc, na.rm = TRUE) - 0.5), 0.05)
    expect_equal(c(hits(counts, is_first), hits(log1p(counts / rowSums(counts, TRUE) * 1e6), is_first)), c(0, 0))
  }
  panel <- rep(1:3, c(120, 180, 300))
  panels <- draw_cells(600, 1500)
  panels[outer(panel, c(rep(0, 90), rep(1:3, 470)), `==`)] <- NA
  expect_equal(hits(panels, panel == 1), 0)
  few <- draw_cells(2000, 500, exp(rnorm(2000, 5, 0.4)) * (1 + batch))
  few[1:20, -(1:60)] <- NA
  expect_equal(hits(few, batch), 0)
})

test_that("counts are found again under a logarithm, a root or asinh, estimated or not", {
  group <- gl(2, 20)
  counts <- t(draw_bulk(20, 600))
  counts[, 1:300] <- counts[, 1:300] * runif(12000, 0.9, 1)
  counts <- counts[, colMeans(counts) > 10]
  clean <- run(counts, group)
  for (scale in c(\(x) log2(x + 1), \(x) round(log1p(x), 6), sqrt, asinh)) {
    found <- run(scale(counts), group)
    expect_equal(sum(found$adj.p.value <= 0.01), 0)
    expect_equal(found$auc[match(clean$x, found$x)], clean$auc, tolerance = 1e-3)
  }
  cells <- draw_cells()
  label <- rowSums(cells) > median(rowSums(cells))
  expect_equal(tests_of(sqrt(cells), label), tests_of(cells, label))
  expect_equal(c(hits(log2(cells + 0.5), label), hits(log2(cells + 4), label)), c(0, 0))
  expect_null(method_of(log(survival::pbc[c("chol", "copper", "trig", "platelet")]), survival::pbc$age))
  effects <- function(x) as.list(run(x, label, depth = rowSums(cells)))[c("p.value", "auc")]
  expect_equal(effects(log1p(cells[, 1:10])), effects(cells[, 1:10]))
  expect_null(method_of(sqrt(matrix(rbinom(8000, 6, plogis(rnorm(200))), 200)), rnorm(200)))
})
