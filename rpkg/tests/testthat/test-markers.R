set.seed(1)
counts <- blood_cells$counts[1:1200, 1:150]
type <- blood_cells$cells$type[1:1200]
depth <- blood_cells$cells$depth[1:1200]
normalised <- log1p(counts / depth * 1e4)
markers <- function(...) suppressMessages(seeded(dep_markers(...)))
in_order <- function(screen) screen[order(screen$y, screen$x), ]

test_that("the sizes of differences are those of their definitions", {
  with_gaps <- replace(normalised, sample(length(normalised), 300), NA)
  cases <- list(
    list(found = markers(counts, type, depth = depth), values = normalised),
    list(found = markers(normalised, type), values = normalised),
    list(found = markers(with_gaps, type, depth = FALSE), values = with_gaps)
  )
  for (case in cases) {
    for (row in c(1:10, sample(nrow(case$found), 20))) {
      own <- case$found[row, ]
      sides <- lapply(split(case$values[, own$x], type != own$y), stats::na.omit)
      signs <- sign(outer(signif(sides[[1]], 12), signif(sides[[2]], 12), `-`))
      expect_equal(own$auc, mean(signs + 1) / 2, tolerance = 1e-4)
      expect_equal(c(own$pct.in, own$pct.out), unname(vapply(sides, function(side) 100 * mean(side > 0), 0)))
      means <- vapply(sides, function(side) mean(expm1(side)), 0) + 0.5 * 1e4 / median(depth) / length(sides[[1]])
      expect_equal(own$log2fc, log2(means[[1]] / means[[2]]), tolerance = 0.05)
    }
  }
  arrays <- all_leukemia$expression[, 1:30] - 6
  lineage <- all_leukemia$samples$lineage
  found <- markers(arrays, lineage)
  found <- found[found$y == "T", ]
  means <- rowsum(arrays[, found$x], lineage) / c(table(lineage))
  expect_equal(found$log2fc, unname(means["T", ] - means["B", ]))
})

test_that("a group's rows are its screen against the rest", {
  batch <- rep(c("a", "b"), 600)
  for (z in list(NULL, batch, sqrt(seq_along(batch)))) {
    all <- markers(counts, type, z, depth = depth)
    for (group in levels(type)[c(1, 3)]) {
      alone <- in_order(suppressMessages(seeded(dep_screen(counts, factor(type == group), z, depth = depth))))
      own <- in_order(all[all$y == group, ])
      alone <- alone[alone$status == "ok", ]
      expect_equal(as.list(own[c("x", "statistic", "spearman")]), as.list(alone[c("x", "statistic", "spearman")]))
      # The smaller screen can afford to list more tables.
      is_alike <- own$p.type == alone$p.type
      expect_gt(mean(is_alike), 0.9)
      expect_equal(log(own$p.value[is_alike]), log(alone$p.value[is_alike]), tolerance = 1e-6)
    }
    expect_equal(all$adj.p.value, p.adjust(all$p.value, "BH"))
  }
})

test_that("known markers come first, and `top` counts within each group", {
  all <- markers(blood_cells$counts, blood_cells$cells$type, depth = blood_cells$cells$depth)
  best <- markers(blood_cells$counts, blood_cells$cells$type, depth = blood_cells$cells$depth, top = 5)
  expect_equal(best$adj.p.value, all$adj.p.value[ave(all$p.value, all$y, FUN = seq_along) <= 5])
  expect_true("CD79A" %in% best$x[best$y == "CD19+ B"] && "GNLY" %in% best$x[best$y == "CD56+ NK"])
  expect_false(is.unsorted(-all$estimate[all$p.type == "floor"]))
  expect_output(print(best), "at least 50 significant")
})

test_that("many distinct values give nearly the test of their ranks", {
  groups <- sample(3, 5000, replace = TRUE)
  x <- matrix(rexp(5000 * 4) * (runif(5000 * 4) < c(0.4, 1)) + 0.05 * (groups == 1), 5000)
  x[, 4] <- x[, 4] * (runif(5000) < 0.4)
  found <- in_order(markers(x, groups))
  expect_equal(found$spearman, c(cor(x, outer(groups, 1:3, `==`), method = "spearman")), tolerance = 0.01)
})

test_that("groups may be of any type, and the matrix either way round", {
  clean <- in_order(markers(counts, type, depth = depth))
  sparse <- Matrix::Matrix(t(counts), sparse = TRUE)
  for (groups in list(type, as.character(type), factor(type, c("none", levels(type)), ordered = TRUE))) {
    expect_equal(as.list(in_order(markers(sparse, groups, depth = depth)))[1:14], as.list(clean)[1:14])
  }
  for (numbers in list(as.integer(type) - 1, as.character(as.integer(type) - 1))) {
    expect_setequal(markers(counts, numbers)$y, as.character(0:9))
  }
  expect_equal(unique(markers(counts, replace(type, 1:7, NA))$n), 1193)
  expect_refused(dep_markers(counts, rep("a", 1200)), "at least 2 groups")
  expect_refused(dep_markers(counts, runif(1200)), "use `dep_screen()`")
  expect_refused(dep_markers(counts, type[-1]), "`groups`")
  expect_refused(dep_markers(counts), "`groups` must be given")
})

test_that("containers, files and workers give the same markers", {
  skip_if_not_installed("BiocParallel")
  skip_if_not_installed("HDF5Array")
  sparse <- Matrix::Matrix(t(counts), sparse = TRUE)
  numbers <- function(...) as.list(markers(...))[c("y", "p.value", "auc", "log2fc")]
  clean <- numbers(counts, type, depth = depth)
  sheet <- list(type = type, reads = depth)
  experiment <- SummarizedExperiment::SummarizedExperiment(list(counts = sparse), colData = sheet)
  expect_equal(numbers(experiment, "type", depth = "reads"), clean)
  experiment$sizeFactor <- depth
  expect_equal(numbers(experiment, "type"), clean)
  expect_equal(numbers(as_10x_file(sparse), type, depth = depth), clean)
  expect_equal(numbers(sparse, type, depth = depth, BPPARAM = BiocParallel::SerialParam()), clean)
})

test_that("a column that is not counts keeps its own effect size", {
  set.seed(1)
  group <- rep(c("a", "b"), 100)
  depth <- exp(rnorm(200, 0, 0.3)) * (1 + (group == "b"))
  x <- cbind(matrix(rpois(200 * 200, outer(depth, exp(rnorm(200, 4, 1.5)))), 200), runif(200, 6, 9))
  colnames(x) <- c(paste0("gene", 1:200), "quality")
  auc <- unname(wilcox.test(x[group == "b", "quality"], x[group == "a", "quality"])$statistic) / 100^2
  expect_message(screen <- dep_screen(x, group), "Adjusted for depth")
  expect_message(markers <- dep_markers(x, group), "Adjusted for depth")
  expect_equal(screen$auc[screen$x == "quality"], auc)
  expect_equal(markers$auc[markers$x == "quality" & markers$y == "b"], auc)
})

test_that("strata that lie far apart cost markers no power", {
  set.seed(1)
  batch <- gl(100, 20)
  group <- rep(c("a", "b"), 1000)
  x <- cbind(feature = 10 * as.integer(batch) + rnorm(2000) + 0.4 * (group == "b"))
  expect_equal(log(dep_markers(x, group, batch)$p.value[1]), log(dep_screen(x, group, batch)$p.value), tolerance = 0.1)
})

test_that("values that are taken for logarithms are said to be", {
  set.seed(1)
  x <- cbind(feature = rep(c(10, 5), 50) + runif(100))
  expect_message(dep_markers(x, rep(1:2, 50)), "logarithms")
  expect_equal(abs(dep_markers(4 * x, rep(1:2, 50))$log2fc), rep(log2(10.5 / 5.5), 2), tolerance = 0.05)
})

test_that("logarithms of raw counts have the effects of the counts", {
  set.seed(1)
  group <- rep(c("a", "b"), each = 10)
  bulk <- matrix(rnbinom(8000, mu = outer(ifelse(group == "a", 3, 1), exp(rnorm(400, 5, 2))), size = 20), 20)
  colnames(bulk) <- paste0("gene", 1:400)
  for (case in list(list(bulk, group), list(counts, factor(type == type[1])))) {
    raw <- case[[1]]
    effects <- function(x) as.list(in_order(markers(x, case[[2]])))[c("auc", "log2fc", "pct.in")]
    expect_equal(effects(log2(raw + 1)), effects(raw))
    screen <- suppressMessages(dep_screen(log2(raw + 1), case[[2]]))
    factors <- attr(screen, "about")$samples$scaling$x$factors
    logs <- log2(raw[, screen$x[1]] * factors + 1)
    expect_equal(screen$difference[1], diff(c(tapply(logs, case[[2]], mean))), ignore_attr = TRUE)
    expect_equal(attr(screen, "about")$points[[1]][[1]], logs, ignore_attr = TRUE)
  }
})

test_that("a sample whose depth is given as 0 leaves the fold changes finite", {
  found <- in_order(markers(counts, type, depth = replace(depth, 1, 0)))
  expect_equal(found$log2fc, in_order(markers(counts, type, depth = depth))$log2fc, tolerance = 0.01)
})

test_that("a group that shares no subject or batch with another is named", {
  set.seed(1)
  donor <- rep(1:20, each = 30)
  group <- ifelse(donor <= 8, "tumour", sample(c("T", "B"), 600, TRUE))
  x <- matrix(rnorm(600 * 5), 600)
  expect_warning(markers(x, group, subject = donor), "\"tumour\".*`subject`", class = "rankdep_warning")
  expect_warning(markers(x, group, donor <= 8), "\"tumour\".*`z`", class = "rankdep_warning")
  expect_silent(markers(x, group, donor %% 2, max_p = 1e-9))
})

test_that("annotation never passes for a screen's own columns", {
  skip_if_not_installed("SummarizedExperiment")
  notes <- data.frame(log2fc = 1:150, w = 1, r.squared = 0)
  experiment <- SummarizedExperiment::SummarizedExperiment(list(counts = t(counts)), rowData = notes)
  screen <- suppressMessages(dep_screen(experiment, seq_along(type)))
  expect_identical(utils::tail(names(screen), 3), paste0("x.", names(notes)))
})
