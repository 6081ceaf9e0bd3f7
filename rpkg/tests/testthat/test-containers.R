skip_if_not_installed("edgeR")
skip_if_not_installed("SeuratObject")
skip_if_not_installed("SummarizedExperiment")
set.seed(1)
sheet <- data.frame(group = rep(c("a", "b"), each = 20), row.names = paste0("s", 1:40))
counts_at <- function(depths) {
  matrix(rpois(60 * 40, outer(rep(200, 60), depths)), 60, dimnames = list(paste0("g", 1:60), rownames(sheet)))
}
containers_of <- function(counts) {
  list(
    edgeR::DGEList(counts, group = sheet$group),
    SeuratObject::CreateSeuratObject(Matrix::Matrix(counts, sparse = TRUE), meta.data = sheet),
    SummarizedExperiment::SummarizedExperiment(list(counts = counts), colData = sheet)
  )
}
run <- function(...) as.list(suppressMessages(seeded(dep_screen(..., B = 999))))[c("x", "statistic", "p.value")]

test_that("limma's, edgeR's and Seurat's objects are read with their sample sheets", {
  counts <- counts_at(rep(1, 40))
  counts[1:3, 1:20] <- counts[1:3, 1:20] + 100
  clean <- run(counts, sheet$group, features = "rows", depth = TRUE)
  for (container in containers_of(counts)) {
    expect_identical(run(container, "group"), clean)
    expect_identical(run(container, sheet[40:1, , drop = FALSE]), clean)
    expect_refused(dep_screen(container, "group", assay = "count"), "`assay` must be one of")
  }
  symbols <- data.frame(symbol = toupper(rownames(counts)))
  voom <- limma::voom(edgeR::DGEList(counts, group = sheet$group, genes = symbols))
  expect_identical(run(voom, "group"), run(voom$E, sheet$group, features = "rows"))
  expect_setequal(suppressMessages(dep_screen(voom, "group", top = 3))$symbol, c("G1", "G2", "G3"))
  shuffled <- voom
  shuffled$targets <- voom$targets[sample(40), ]
  shuffled$E <- voom$E[60:1, ]
  expect_setequal(suppressMessages(dep_screen(shuffled, "group", top = 3))$symbol, c("G1", "G2", "G3"))
})

test_that("a Seurat assay without counts gives its data", {
  seurat <- SeuratObject::pbmc_small
  seurat[["integrated"]] <- SeuratObject::CreateAssayObject(data = SeuratObject::GetAssayData(seurat, "data"))
  expect_identical(run(seurat, "groups", assay = "integrated"), run(seurat, "groups", assay = "data"))
})

test_that("a container's counts are adjusted for depth, by its own size factors if it has any", {
  depths <- rep(1:2, each = 20) * exp(rnorm(40, sd = 0.3))
  counts <- counts_at(depths)
  for (container in containers_of(counts)) {
    messages <- capture_messages(dep_screen(container, "group"))
    expect_match(messages, "depth: the counts in the assay \"counts\"", all = FALSE)
    expect_gt(min(p.adjust(run(container, "group")$p.value, "BH")), 0.01)
    expect_identical(run(container, "group", depth = FALSE), run(counts, sheet$group, features = "rows", depth = FALSE))
    expect_refused(suppressMessages(dep_select(container, "group", 2)), "sequencing depth")
    # A few genes keep their library's size only in a DGEList.
    if (!inherits(container, "DGEList")) expect_refused(run(container[1:5, ], "group"), "too few features")
  }
  factors <- rep(c(0.8, 1.25), 20)
  sizes <- colSums(counts) * factors
  given <- run(counts, sheet$group, features = "rows", depth = sizes)
  expect_equal(run(edgeR::DGEList(counts, norm.factors = factors, group = sheet$group), "group"), given)
  experiment <- containers_of(counts)[[3]]
  experiment$sizeFactor <- sizes
  expect_equal(run(experiment, "group"), given)
})

test_that("the assay that was taken is named, and a sheet's columns keep their meaning", {
  skip_if_not_installed("survival")
  logs <- log(counts_at(rep(1, 40)))
  experiment <- SummarizedExperiment::SummarizedExperiment(list(logs = logs, scaled = scale(logs)), colData = sheet)
  expect_message(dep_screen(experiment, "group"), "The assay \"logs\" of `x` was taken")
  experiment$batch <- S4Vectors::Rle(sheet$group)
  experiment$survival <- survival::Surv(1:40, rep(0:1, 20))
  expect_identical(run(experiment, "batch"), run(experiment, "group"))
  expect_identical(run(experiment, "survival")$p.value, run(experiment, experiment$survival)$p.value)
  expect_refused(run(experiment, z = "survival"), "<Surv>")
})
