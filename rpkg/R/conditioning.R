#' Conditional tests
#'
#' A categorical `z` splits the samples into strata. Both variables are ranked, centred and
#' permuted within them, which is exact for every method.
#'
#' @name conditioning
#' @examples
#' dep_test(Sepal.Width ~ Petal.Length | Species, data = iris)
NULL
