# Ties, sparse counts, many samples and many levels.
source("benches/support/timing.R")
options(cli.progress_show_after = Inf)
set.seed(1)

x <- rnorm(2e5)
for (slope in c(0, 0.016, 0.05, 3)) {
  y <- slope * x + rnorm(2e5)
  race(paste("`dep_test()`, n = 200,000, slope", slope), function() dep_test(x, y))
}

levels <- factor(sample(2000, 1e4, TRUE))
race("A factor with 2,000 levels, n = 10⁴, `B = 199`", function() dep_test(x[1:1e4], levels, B = 199))

utils::data("HSMM_expr_matrix", package = "HSMMSingleCell")
cells <- HSMM_expr_matrix[rowMeans(HSMM_expr_matrix > 0) >= 0.1, ]
cells <- t(cells[order(apply(log1p(cells), 1, var), decreasing = TRUE)[1:2000], ])
for (method in c("multiscale", "rdc")) {
  job <- paste0("HSMM, 2,000 tied genes, all pairs, ", method, ", `top = 1e4`")
  race(job, function() dep_screen(cells, method = method, top = 1e4, depth = FALSE))
}

for (genes in c(50, 1000)) {
  means <- outer(exp(rnorm(200, 0, 0.5)), exp(rnorm(genes, 2, 1)))
  counts <- matrix(rnbinom(length(means), mu = means, size = 5), 200)
  jittered <- counts + runif(length(counts))
  race(
    paste("All pairs of", genes, "genes' counts, n = 200, `top = 10`"),
    function() suppressMessages(dep_screen(counts, top = 10)),
    "the same, jittered", function() dep_screen(jittered, top = 10)
  )
}

for (n in c(1e4, 1e5)) {
  sparse <- Matrix::rsparsematrix(n, 5000, nnz = 2.5e6, rand.x = function(count) rpois(count, 1) + 1)
  group <- factor(sample(10, n, TRUE))
  job <- sprintf("5,000 genes with 2.5 million counts in %d cells, against 10 groups", n)
  race(job, function() dep_screen(sparse, group))
}

genotypes <- vapply(runif(1e4, 0.05, 0.5), function(frequency) rbinom(128, 2, frequency) + 0, numeric(128))
expression <- matrix(rnorm(128 * 1e4), 128)
race(
  "10⁴ genotypes × 10⁴ genes, RDC, `max_p = 1e-5`",
  function() dep_screen(genotypes, expression, method = "rdc", max_p = 1e-5),
  if_installed("MatrixEQTL"), function() matrix_eqtl(genotypes, expression, model = MatrixEQTL::modelANOVA)
)

all <- all_data()
is_t <- substr(all$sheet$BT, 1, 1) == "T"
probes <- all$genes[, 1:2000]
tables <- list(
  `5% missing` = replace(probes, runif(length(probes)) < 0.05, NA), `a tie pattern each` = round(probes, 1)
)
for (name in names(tables)) {
  values <- tables[[name]]
  race(
    paste0("Max-T, 2,000 probes with ", name), function() dep_screen(values, is_t, adjust = "maxT"), "`mt.maxT`",
    function() utils::capture.output(multtest::mt.maxT(t(values), as.integer(is_t), test = "wilcoxon", B = 9999))
  )
}
