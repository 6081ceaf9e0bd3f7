# The formulas in plain, dense R. The benchmarks time these too.

copula_of <- function(x) {
  x <- as.matrix(x)
  apply(x, 2, rank) / nrow(x)
}

plain_rdc <- function(x, y, k = 20, s = 1 / 6, f = sin, correlate = cancor) {
  project <- function(data) {
    inputs <- cbind(copula_of(data), 1)
    weights <- matrix(rnorm(ncol(inputs) * k), ncol = k)
    (inputs %*% weights) * (s / ncol(inputs))
  }
  projections <- lapply(list(x, y), project)
  correlate(f(projections[[1]]), f(projections[[2]]))$cor[1]
}

# cancor()'s rank rule, on residual norms that are computed and not, as in cancor(), downdated.
exact_cancor <- function(x, y) {
  basis <- function(features) {
    kept <- matrix(1 / sqrt(nrow(features)), nrow(features))
    for (feature in asplit(scale(features, scale = FALSE), 2)) {
      residual <- feature - c(kept %*% crossprod(kept, feature))
      residual <- residual - c(kept %*% crossprod(kept, residual))
      if (sum(residual^2) > 1e-14 * sum(feature^2)) kept <- cbind(kept, residual / sqrt(sum(residual^2)))
    }
    kept[, -1]
  }
  list(cor = svd(crossprod(basis(x), basis(y)))$d)
}

plain_operator <- function(x, eps = 1e-6, sigma = NULL, kernel = "gaussian", copula = TRUE, groups = NULL) {
  distances <- dist(if (copula) copula_of(x) else x)
  if (is.null(sigma)) sigma <- median(distances[distances > 0])
  scaled <- as.matrix(distances) / sigma
  gram <- exp(if (kernel == "gaussian") -scaled^2 / 2 else -scaled)
  if (!is.null(groups)) gram <- gram * outer(groups, groups, "==")
  n <- nrow(gram)
  centred <- gram - rowMeans(gram) - rep(colMeans(gram), each = n) + mean(gram)
  solve(centred + diag(n * eps, n), centred)
}

plain_chs <- function(x, y, ...) {
  sum(plain_operator(x, ...) * plain_operator(y, ...))
}

plain_chs_cond <- function(x, y, z, ...) {
  residual <- diag(NROW(z)) - plain_operator(z, ...)
  sum((plain_operator(y, ...) %*% residual) * t(plain_operator(cbind(x, z), ...) %*% residual))
}

common_divisor <- function(a, b) if (b == 0) a else common_divisor(b, a %% b)

# The exact two-sided p-value of a rank sum, with ties, as a function of which samples are chosen.
rank_sum_test <- function(x, chosen) {
  scores <- 2 * rank(x) - min(2 * rank(x))
  scores <- scores / Reduce(common_divisor, unique(scores))
  top <- sum(sort(scores, decreasing = TRUE)[seq_len(chosen)])
  ways <- matrix(0, top + 1, chosen + 1)
  ways[1, 1] <- 1
  for (score in scores) {
    moved <- (score + 1):(top + 1)
    ways[moved, -1] <- ways[moved, -1] + ways[moved - score, -(chosen + 1)]
  }
  chances <- ways[, chosen + 1] / sum(ways[, chosen + 1])
  centre <- chosen * mean(scores)
  function(is_chosen) sum(chances[abs(0:top - centre) >= abs(sum(scores[is_chosen]) - centre) - 1e-9])
}

# With one linear feature a side, RDC is Spearman's correlation without its sign.
spearman_test <- function(x, y, ...) {
  rankdep::rdc_test(x, y, k = 1, f = identity, ...)
}

seeded <- function(code, seed = 1) {
  set.seed(seed)
  code
}

# A sparse matrix with genes in rows, saved as Cell Ranger saves it.
as_10x_file <- function(counts, path = tempfile(fileext = ".h5")) {
  rhdf5::h5createFile(path)
  rhdf5::h5createGroup(path, "matrix")
  parts <- list(data = counts@x, indices = counts@i, indptr = counts@p, shape = dim(counts))
  for (name in names(parts)) {
    size <- length(parts[[name]])
    rhdf5::h5createDataset(
      path, paste0("matrix/", name), size, storage.mode = "integer", chunk = min(size, 8e4), level = 4
    )
    rhdf5::h5write(parts[[name]], path, paste0("matrix/", name))
  }
  # Some versions of HDF5Array switch off the errors that they then rely on.
  rhdf5::h5errorHandling("normal")
  HDF5Array::TENxMatrix(path, "matrix")
}
