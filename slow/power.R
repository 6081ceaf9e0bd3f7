# Power at the 5% level, beside other tests. Each statistic's critical value comes from the same
# draws with y shuffled, so all are held to the same level. RIVALS=no keeps only RDC beside the default.
library(rankdep)
source("slow/support/shapes.R")
set.seed(1)

statistic_of <- function(method) function(x, y) dep_test(x, y, method = method, B = 1, tail = FALSE)$statistic
# Székely's distance correlation; for single columns, in n log n.
dcor <- function(x, y) if (NCOL(x) == 1 && length(x) > 700) energy::dcor2d(x, y) else energy::dcor(x, y)
statistics <- list(
  multiscale = statistic_of("multiscale"), RDC = rdc, CHS = statistic_of("chs"), dCor = dcor,
  ACE = function(x, y) with(acepack::ace(x, y), cor(c(tx), ty)),
  # Chatterjee's coefficient, but for a scale that is the same in every draw.
  xi = function(x, y) -sum(abs(diff(rank(y, ties.method = "random")[order(x)])))
)
are_all <- Sys.getenv("RIVALS") != "no"
statistics <- if (are_all) statistics else statistics[1:2]

power_table <- function(shapes, n, noises, draws, statistics) {
  cell <- function(shape, noise) {
    values <- replicate(draws, {
      data <- shape(n, noise)
      shuffled <- if (is.matrix(data$y)) data$y[sample(n), ] else sample(data$y)
      vapply(statistics, function(statistic) c(statistic(data$x, data$y), statistic(data$x, shuffled)), c(0, 0))
    })
    apply(values, 2, function(own) mean(own[1, ] > quantile(own[2, ], 0.95, type = 6)))
  }
  RNGkind("L'Ecuyer-CMRG")
  set.seed(n)
  rows <- parallel::mclapply(
    shapes, function(shape) rowMeans(vapply(noises, cell, numeric(length(statistics)), shape = shape))
  )
  table <- do.call(rbind, rows)
  cat("\nn =", n, "\n")
  print(round(rbind(table, mean = colMeans(table)), 2))
  table
}

noises <- c(0.3, 0.9, 1.5, 2.1, 2.7)
paper <- power_table(paper_shapes, 500, noises, 300, statistics)
stopifnot(mean(paper[, 1]) >= 0.75, paper[, 1] >= 0.85 * apply(paper[, -1, drop = FALSE], 1, max))

# Other shapes and sizes, with the noise scaled to keep them equally hard.
for (n in c(30, 120, 2000)) {
  shapes <- c(if (n < 1000) paper_shapes, other_shapes)
  table <- power_table(shapes, n, c(0.9, 2.1) * sqrt(n / 500), if (n < 1000) 200 else 100, statistics)
  stopifnot(mean(table[, 1]) >= 0.95 * max(colMeans(table[, -1, drop = FALSE])))
}

for (columns in if (are_all) c(2, 5)) {
  cat("\n", columns, " columns a side,", sep = "")
  table <- power_table(wide_shapes(columns), 100, c(1, 1.6), 600, statistics[1:4])
  stopifnot(mean(table[, 1]) >= mean(table[, "dCor"]), table[, 1] >= 0.75 * table[, "dCor"])
}
