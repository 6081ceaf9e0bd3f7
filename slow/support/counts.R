# Counts for the scripts on sequencing depth.

# PBMC_RDS may name a file with list(counts, cells): the UMI counts of Zheng et al. (2017) as subsampled in the
# fastTopics package, with genes in rows, and the cells' `type`. Without it, cells of the same shape are simulated.
pbmc_cells <- function() {
  loadNamespace("Matrix")
  if (nzchar(Sys.getenv("PBMC_RDS"))) {
    data <- readRDS(Sys.getenv("PBMC_RDS"))
    return(list(counts = data$counts, type = data$cells$type))
  }
  cat("PBMC_RDS is not set, so the cells are simulated.\n")
  type <- factor(sample(10, 3774, replace = TRUE))
  depth <- exp(rnorm(3774, 7.2 + c(1, -0.5, rep(0, 8))[type], 0.4))
  rates <- exp(rnorm(16791, sd = 2.3) + matrix(rnorm(167910) * (runif(167910) < 0.1), ncol = 10))
  rates <- prop.table(rates, 2)
  cells <- lapply(split(seq_along(type), seq_along(type) %/% 500), function(own) {
    means <- rates[, type[own]] * rep(depth[own], each = 16791)
    Matrix::Matrix(rnbinom(length(means), mu = means, size = 5), 16791, sparse = TRUE)
  })
  list(counts = `rownames<-`(do.call(cbind, cells), paste0("g", 1:16791)), type = type)
}

log_normalised <- function(counts) {
  counts@x <- log1p(counts@x / rep(Matrix::colSums(counts), diff(counts@p)) * 1e4)
  counts
}

# Each law draws the true amounts, which have the mean 1, for a matrix of genes by samples.
bulk_laws <- list(
  gamma = function(genes, n) {
    shape <- exp(rnorm(genes, log(15), 0.7))
    rgamma(genes * n, shape, shape)
  },
  log_normal = function(genes, n) exp(rnorm(genes * n, sd = runif(genes, 0.1, 1))),
  on_or_off = function(genes, n) rgamma(genes * n, 20, 20) * (runif(genes * n) < pmin(1, runif(genes, 0.3, 4))),
  outliers = function(genes, n) rgamma(genes * n, 20, 20) * ifelse(runif(genes * n) < 0.02, 10, 1)
)

# Two groups of `each` samples, the second `deeper` times as deep, in which the first genes change by `log_folds`.
draw_bulk <- function(each, deeper, law = "gamma", genes = 2000, log_folds = numeric(), spread = 0.2) {
  group <- gl(2, each)
  means <- outer(exp(rnorm(genes, 4, 2)), c(1, deeper)[group] * exp(rnorm(2 * each, sd = spread)))
  means[seq_along(log_folds), group == 2] <- means[seq_along(log_folds), group == 2] * exp(log_folds)
  counts <- matrix(rpois(length(means), means * bulk_laws[[law]](genes, 2 * each)), genes)
  list(counts = counts, group = group)
}

# The numbers of the features that pass at 5%.
hits_of <- function(...) {
  screen <- suppressWarnings(suppressMessages(rankdep::dep_screen(..., features = "rows")))
  screen$x[which(screen$adj.p.value <= 0.05)]
}

# 50,000 of those cells in 40 donors, whose numbers of cells, depths and rates all differ, and `labels` with no effect.
donor_cells <- function(cells = 5e4) {
  real <- pbmc_cells()
  group <- rep(0:1, 20)
  donor <- sample(40, cells, replace = TRUE, prob = exp(rnorm(40, group)))
  counts <- `colnames<-`(real$counts[, sample(3774, cells, replace = TRUE)], NULL)
  of_entry <- rep(donor, diff(counts@p))
  kept <- matrix(runif(nrow(counts) * 40, 0.6, 1), ncol = 40)[cbind(counts@i + 1, of_entry)] * runif(40, 0.6)[of_entry]
  counts@x <- as.double(rbinom(length(kept), counts@x, kept))
  labels <- list(
    `a random arm` = sample(group)[donor], `the arm with more cells` = group[donor],
    `a state within donors` = rbinom(cells, 1, runif(40, 0.02, 0.3)[donor])
  )
  list(counts = Matrix::drop0(counts), donor = donor, labels = labels)
}
