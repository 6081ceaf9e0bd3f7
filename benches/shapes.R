# Every entry point on inputs of other shapes and types, each beside a peer or the least work it needs.
source("benches/support/timing.R")
source("rpkg/tests/testthat/helper-oracles.R")
options(cli.progress_show_after = Inf)
set.seed(1)
normals <- function(n, columns = 1) matrix(rnorm(n * columns), n)
quick <- function(job, ours, rival, theirs) {
  seconds <- best_seconds(ours, theirs, rounds = 2, patience = 2)
  report(job, seconds[1], rival, seconds[2])
}

for (size in list(c(20, 1), c(5000, 5), c(20000, 50))) {
  x <- normals(size[1], size[2])
  y <- normals(size[1], size[2])
  label <- sprintf("`rdc()`, %d × %d", size[1], size[2])
  quick(label, function() suppressWarnings(rdc(x, y)), "plain R", function() plain_rdc(x, y))
}
x <- rnorm(1e5)
counts <- rpois(1e5, 3)
quick("`rdc()`, counts, n = 10⁵", function() rdc(x, counts), "plain R", function() plain_rdc(x, counts))
projections <- matrix(runif(4e6, -0.2, 0.2), 1e5)
quick("`rdc(f = tanh)`, n = 10⁵", function() rdc(x, x, f = tanh), "its calls of `tanh()`", function() tanh(projections))
x <- normals(1000, 4)
y <- rnorm(1000)
quick("`chs()`, 1000 × 4", function() chs(x, y), "plain R", function() plain_chs(x, y))
laplace <- function(measure) function() measure(x[, 1], y, kernel = "laplace")
quick("`chs(kernel = \"laplace\")`, n = 1000", laplace(chs), "plain R", laplace(plain_chs))
z <- rnorm(1000)
given <- function(measure) function() measure(x[, 1:2], y, z)
quick("`chs_cond()`, 1000 × 2", given(chs_cond), "plain R", given(plain_chs_cond))
quick(
  "`chs_joint()`, 1000 × 3", function() chs_joint(x[, 1:3]),
  "plain R", function() plain_chs(x[, 1], x[, 2:3]) + plain_chs(x[, 2], x[, 3])
)
quick("`rdc_fit()`, 1000 × 4", function() rdc_fit(x, y), "plain R's `rdc()`", function() plain_rdc(x, y))

x <- rnorm(20)
y <- rnorm(20)
quick("`dep_test()`, n = 20", function() dep_test(x, y), "energy", function() energy::dcov.test(x, y, R = 9999))
x <- normals(300, 5)
y <- normals(300, 5)
group <- factor(sample(12, 300, replace = TRUE))
dcov <- function() energy::dcov.test(x, y, R = 9999)
quick("`dep_test()`, 300 × 5 a side", function() dep_test(x, y), "energy", dcov)
quick("`chs_test()`, 300 × 5 a side", function() chs_test(x, y), "energy", dcov)
quick("`chs_joint_test()`, 300 × 3", function() chs_joint_test(x[, 1:3]), "energy, one test", dcov)
kruskal <- function() coin::pvalue(coin::kruskal_test(x[, 1] ~ group, distribution = coin::approximate(9999)))
quick("`dep_test()`, 12 groups, n = 300", function() dep_test(x[, 1], group), "coin's Kruskal-Wallis", kruskal)

genes <- normals(200, 20000)
y <- rnorm(200)
sparse <- Matrix::rsparsematrix(200, 20000, 0.1)
forms <- list(
  `a data frame` = as.data.frame(genes), `on disk` = HDF5Array::writeHDF5Array(genes),
  `5% missing` = replace(genes, runif(4e6) < 0.05, NA), `sparse, 90% zeros` = sparse
)
dense <- function() dep_screen(genes, y)
for (form in names(forms)[1:2]) {
  quick(paste("`dep_screen()`, 200 × 20,000,", form), function() dep_screen(forms[[form]], y), "a dense matrix", dense)
}
# Each pattern of ties or of missing values needs a null of its own.
for (form in names(forms)[3:4]) {
  values <- as.matrix(forms[[form]])
  firsts <- which(!duplicated(t(apply(values, 2, function(gene) sort(rank(gene, "keep"), na.last = TRUE)))))
  least <- function() list(dense(), lapply(firsts, function(j) dep_test(values[, j], y, tail = FALSE)))
  beside <- paste("a dense matrix, and a test for each of", length(firsts), "patterns")
  quick(paste("`dep_screen()`, 200 × 20,000,", form), function() dep_screen(forms[[form]], y), beside, least)
}
quick("`dep_screen()`, 200 × 20,000", dense, "one thread", function() dep_screen(genes, y, threads = 1))
is_high <- as.integer(y > 0)
forms <- list(dense = genes, `5% missing` = forms[["5% missing"]], `rounded to 12 values` = round(2 * genes))
for (form in names(forms)) {
  values <- forms[[form]][, 1:2000]
  quick(
    paste("max-T, B = 999, 200 × 2,000,", form),
    function() dep_screen(values, is_high, method = "rdc", adjust = "maxT", B = 999),
    "`mt.maxT`", function() utils::capture.output(multtest::mt.maxT(t(values), is_high, test = "wilcoxon", B = 999))
  )
}
quick(
  "`dep_select()`, 2 of 200 × 1,000", function() dep_select(genes[, 1:1000], y, 2),
  "plain R", function() for (j in 1:1000) c(plain_rdc(genes[, j], y), plain_rdc(genes[, j + 0:1], y))
)
spearman <- function() cor(genes[, 1:2000], method = "spearman")
quick("`dep_matrix()`, 200 × 2,000", function() dep_matrix(genes[, 1:2000]), "`cor()`, Spearman", spearman)
places <- function(n) data.frame(id = seq_len(n), chr = sample(22, n, TRUE), start = runif(n, 0, 1e8))
variants <- places(1e5)
near <- places(2000)
race("`cis_pairs()`, 10⁵ × 2,000", function() cis_pairs(variants, near))
