# Every entry point on inputs of other shapes and types, each beside the plainest case of its size.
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
quick("`rdc(f = tanh)`, n = 10⁵", function() rdc(x, x, f = tanh), "plain R", function() plain_rdc(x, x, f = tanh))
x <- normals(1000, 4)
y <- rnorm(1000)
quick("`chs()`, 1000 × 4", function() chs(x, y), "plain R", function() plain_chs(x, y))
laplace <- function(measure) function() measure(x[, 1], y, kernel = "laplace")
quick("`chs(kernel = \"laplace\")`, n = 1000", laplace(chs), "plain R", laplace(plain_chs))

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
  `a data frame` = as.data.frame(genes), `5% missing` = replace(genes, runif(4e6) < 0.05, NA),
  `sparse, 90% zeros` = sparse, `on disk` = HDF5Array::writeHDF5Array(genes)
)
dense <- function() dep_screen(genes, y)
for (form in names(forms)) {
  quick(paste("`dep_screen()`, 200 × 20,000,", form), function() dep_screen(forms[[form]], y), "a dense matrix", dense)
}
quick("`dep_screen()`, 200 × 20,000", dense, "one thread", function() dep_screen(genes, y, threads = 1))
spearman <- function() cor(genes[, 1:2000], method = "spearman")
quick("`dep_matrix()`, 200 × 2,000", function() dep_matrix(genes[, 1:2000]), "`cor()`, Spearman", spearman)
places <- function(n) data.frame(id = seq_len(n), chr = sample(22, n, TRUE), start = runif(n, 0, 1e8))
variants <- places(1e5)
near <- places(2000)
race("`cis_pairs()`, 10⁵ × 2,000", function() cis_pairs(variants, near))
