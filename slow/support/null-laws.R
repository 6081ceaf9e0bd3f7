# Pairs of feature tables that are independent by construction, for the saddlepoint's level.

# Each column shuffled on its own, within strata if there are any.
shuffled <- function(x, z = rep(1, nrow(x))) {
  apply(x, 2, function(values) replace(values, order(z), values[order(z, runif(length(z)))]))
}

# `count` shuffled genes, drawn from those that at least `least` of the cells express.
real_genes <- function(x, count, least = 0.02, z = rep(1, nrow(x))) {
  expressed <- which(Matrix::colMeans(x > 0) >= least)
  shuffled(as.matrix(x[, sample(expressed, count, replace = TRUE)]), z)
}

normal_features <- function(n, count) matrix(rnorm(n * count), n)

genotypes <- function(n, count, frequencies) {
  matrix(rbinom(n * count, 2, rep(exp(runif(count, log(frequencies[1]), log(frequencies[2]))), each = n)), n)
}

sparse_counts <- function(n, count, means = c(0.02, 5)) {
  matrix(rnbinom(n * count, size = 1, mu = rep(exp(runif(count, log(means[1]), log(means[2]))), each = n)), n)
}

# Each law makes `x`, `y` and perhaps `z`, with `count` features a side.
null_laws <- function(pbmc = NULL) {
  data <- new.env()
  utils::data("HSMM_expr_matrix", package = "HSMMSingleCell", envir = data)
  hsmm <- t(data$HSMM_expr_matrix)
  both <- function(make, z = NULL) function(count) list(x = make(count), y = make(count), z = z)
  against <- function(x, y, z = NULL) function(count) list(x = x(count), y = y(count), z = z)
  # Two ties at random ranks keep the features from sharing a null.
  nearly_continuous <- function(n) function(count) shuffled(normal_features(n, count)[c(3:4, 3:n), ])
  rare_genotypes <- function(count) genotypes(400, count, c(0.01, 0.1))
  rare_values <- function(n, sizes) {
    function(count) vapply(rep_len(sizes, count), function(size) sample(c(rnorm(size), numeric(n - size))), numeric(n))
  }
  laws <- list(
    `HSMM, n = 271` = both(function(count) real_genes(hsmm, count, 0.1)),
    `counts, n = 50` = both(function(count) sparse_counts(50, count, c(0.3, 20))),
    `counts, n = 16` = both(function(count) sparse_counts(16, count, c(2, 50))),
    `counts, n = 30` = both(function(count) sparse_counts(30, count, c(2, 50))),
    `continuous, n = 50` = both(nearly_continuous(50)),
    `continuous, n = 200` = both(nearly_continuous(200)),
    `continuous, n = 2,000` = both(function(count) normal_features(2000, count)),
    `rare genotypes by continuous, n = 400` =
      against(rare_genotypes, function(count) normal_features(400, count)),
    `rare genotypes by counts, n = 400` =
      against(rare_genotypes, function(count) sparse_counts(400, count, c(0.3, 5))),
    `rare groups by HSMM, n = 271` = against(
      function(count) as.data.frame(lapply(seq_len(count), function(i) factor(sample(4, 271, TRUE, c(85, 8, 4, 3))))),
      function(count) real_genes(hsmm, count, 0.1)
    ),
    `HSMM in 12 strata, n = 271` = local({
      z <- cut(rank(rowSums(hsmm > 0)), 12)
      both(function(count) real_genes(hsmm, count, 0.1, z), z)
    }),
    `continuous in 50 pairs, n = 100` = both(nearly_continuous(100), gl(50, 2)),
    `a few distinct values by 40, n = 2,000` = against(rare_values(2000, 5:20), rare_values(2000, 40)),
    `30 distinct values in pairs, n = 1,200` =
      against(rare_values(1200, 30), function(count) normal_features(1200, count), gl(600, 2)),
    `10 groups by counts, n = 1,200` = against(
      function(count) as.data.frame(lapply(seq_len(count %/% 10), function(i) factor(sample(10, 1200, TRUE)))),
      function(count) sparse_counts(1200, count, c(0.12, 2))
    ),
    `counts, n = 100,000` = function(count) {
      list(x = sparse_counts(1e5, count %/% 10, c(0.002, 1)), y = sparse_counts(1e5, count %/% 10, c(0.002, 1)))
    }
  )
  if (is.null(pbmc)) {
    return(laws)
  }
  counts <- Matrix::t(pbmc$counts)
  normalised <- log1p(counts / Matrix::rowSums(counts) * 1e4)
  c(laws, list(
    `PBMC counts, n = 3,774` = both(function(count) real_genes(counts, count, 0.01)),
    `PBMC log-normalised, n = 3,774` = both(function(count) real_genes(normalised, count, 0.01)),
    `PBMC counts in 10 types, n = 3,774` =
      both(function(count) real_genes(counts, count, 0.01, pbmc$cells$type), pbmc$cells$type)
  ))
}
