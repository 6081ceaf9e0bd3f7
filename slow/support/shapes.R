# Dependence patterns for the power simulations. Each takes n and a noise level, and returns x and y.

signs <- function(n) sample(c(-1, 1), n, replace = TRUE)

# y as a function of a uniform x and of scaled standard normal noise.
curve_of <- function(response) {
  function(n, noise) {
    x <- runif(n)
    list(x = x, y = response(x, noise * rnorm(n)))
  }
}

# The eight patterns of Lopez-Paz, Hennig and Schölkopf.
paper_shapes <- lapply(list(
  linear = function(x, e) x + e,
  quadratic = function(x, e) 4 * (x - 0.5)^2 + e,
  cubic = function(x, e) 80 * (x - 1 / 3)^3 - 12 * (x - 1 / 3) + 10 * e,
  cosine = function(x, e) cos(3 * pi * x) + 3 * e,
  circle = function(x, e) signs(length(x)) * sqrt(1 - (2 * x - 1)^2) + e / 4,
  step = function(x, e) (x > 0.5) + 5 * e,
  bump = function(x, e) dnorm(x, 0.5, 0.1) + 4 * e,
  `signed sine` = function(x, e) signs(length(x)) * sin(3 * pi * x) + e / 3
), curve_of)

other_shapes <- lapply(list(
  saturating = function(x, e) x^0.25 + e / 2,
  threshold = function(x, e) (x > 0.9) + 1.5 * e,
  funnel = function(x, e) rnorm(length(x)) * x + e / 2,
  `fast wave` = function(x, e) sin(10 * pi * x) + 1.5 * e,
  cross = function(x, e) signs(length(x)) * (x - 0.5) + e / 5,
  counts = function(x, e) rpois(length(x), exp(x + e / 1.2))
), curve_of)

# With `columns` columns a side, of which the noise is shared out evenly.
wide_shapes <- function(columns) {
  normals <- function(n) matrix(rnorm(n * columns), n)
  from <- function(response, x_of = normals) {
    function(n, noise) {
      x <- x_of(n)
      list(x = x, y = response(x, noise * normals(n)))
    }
  }
  correlated <- function(n) normals(n) + rnorm(n)
  list(
    `each column` = from(function(x, e) x + 4 * e),
    `one column` = from(function(x, e) cbind(x[, 1], 0 * x[, -1]) + 2 * e),
    `common factor` = from(function(x, e) rowMeans(x) + 4 * (e + e[, 1]), correlated),
    squares = from(function(x, e) x^2 + 2 * e),
    products = from(function(x, e) x * normals(nrow(x)) + e / 2)
  )
}
