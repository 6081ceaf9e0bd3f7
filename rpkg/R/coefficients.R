#' The Randomized Dependence Coefficient
#'
#' The largest canonical correlation between random nonlinear features of the ranks of `x` and of
#' `y`. Those are `k` random waves, and not genes. It is near 0 for independent variables, and near 1 when
#' one is a smooth function of the other.
#'
#' It can replace the authors' original function: under the same [set.seed()] it gives the
#' same number for any `k`, `s` and `f`, and uses the same random numbers. The exception
#' is a random feature near the rank threshold of [cancor()], where rounding error decides for the original,
#' which then disagrees with itself when the rows are reordered. That is 2 seeds in 100 for small
#' samples, and more with many rows, columns or ties. This function applies the rule exactly, whatever
#' the rows' order. It also departs where nearly flat features, as from a tiny `s` with `cos`, let the
#' original's rounding add a constant to both sides and inflate its value.
#'
#' Independent data score above 0, the more so with few samples or many ties: use [rdc_test()] to
#' judge a value.
#'
#' Rows are paired by position, as in the original. If both sides name the same samples in different
#' orders, there is a warning.
#'
#' @section Data:
#' Numbers, logicals, dates and ordered factors are ranked. Unordered factors and character vectors
#' are categories, whose names and order change nothing. [inputs] says which sample is matched with
#' which, what counts as missing, and what is refused.
#'
#' @param x,y Vectors, factors, matrices or data frames, with the same samples in rows.
#' @param k A whole number: how many random features each side gets.
#' @param s A number: the scale of the random projections.
#' @param f A function, applied to the matrix of projections. `sin` and `cos` are the fastest.
#' @return A number from 0 to 1. It is `NA`, with a warning, if a value is missing, a variable is
#'   constant, or there are so few samples that the value would be 1 for any data.
#' @references Lopez-Paz, Hennig and Schölkopf (2013). The Randomized Dependence Coefficient.
#' @seealso [dep_matrix()] for many pairs at once.
#' @examples
#' set.seed(1)
#' x <- runif(200, -1, 1)
#' y <- x^2 + rnorm(200, sd = 0.1)
#' c(pearson = cor(x, y), rdc = rdc(x, y))
#' @export
rdc <- function(x, y, k = 20, s = 1 / 6, f = sin) {
  drawn <- NULL
  if (nargs() == 2 && is_short_pair(x, y)) {
    drawn <- rnorm(4 * k)
    value <- .Call(wrap__default_rdc, as.double(x), as.double(y), drawn)
    if (!is.na(value)) {
      return(value)
    }
  }
  given <- list(x = x, y = y)
  x <- as_variable(x, "x")
  y <- as_variable(y, "y")
  if (sample_count(x) != sample_count(y)) {
    check_sample_count(Map(describe_rows, given, list(x, y)))
  }
  warn_if_misordered(given$x, given$y)
  measure <- draw_weights(rdc_options(k, s, f), projected_columns(x), projected_columns(y), drawn)
  # Each category is a feature too.
  features <- k + length(unlist(lapply(c(x, y), attr, "labels"), use.names = FALSE))
  is_quick <- features^2 * (length(x) + length(y)) * length(x[[1]]) < 1e8
  coefficient("rdc", list(x = x, y = y), list(x = x, y = y, measure = measure), is_quick)
}

#' Whether both are single numeric columns with nothing to check, and too short for threads to help
#' @param x,y Any R objects.
#' @noRd
is_short_pair <- function(x, y) {
  is.numeric(x) && is.numeric(y) && length(x) < 5000 &&
    (is.null(attributes(x)) && is.null(attributes(y)) || are_plainly_labelled(x, y))
}

#' Whether each is a vector or a one-column matrix without a class, and any sample names are the same and are no totals
#' @inheritParams is_short_pair
#' @noRd
are_plainly_labelled <- function(x, y) {
  is_column <- function(own) !is.object(own) && (is.null(dim(own)) || identical(dim(own)[-1], 1L))
  if (!is_column(x) || !is_column(y) || !is.null(dimnames(x)) || !is.null(dimnames(y))) {
    return(FALSE)
  }
  labels <- names(x) %||% names(y)
  # A loop over genes brings the same names each time.
  if (!identical(labels, process$plain_labels) && !length(margin_labels(labels, total_names))) {
    process$plain_labels <- labels
  }
  identical(labels, process$plain_labels) && (is.null(names(y)) || identical(labels, names(y)))
}

#' The copula Hilbert-Schmidt measures
#'
#' Kernel measures of dependence on ranks: between two variables, between two given a third, and
#' among several. They are 0 in the limit exactly when there is no dependence.
#'
#' With \eqn{G} a variable's doubly centred kernel matrix and \eqn{R = G(G + n\epsilon I)^{-1}},
#' * `chs(x, y)` is \eqn{tr(R_y R_x)};
#' * `chs_cond(x, y, z)` is \eqn{tr(R_y (I - R_z) R_{(x,z)} (I - R_z))}, which is not symmetric in
#'   `x` and `y`;
#' * `chs_joint(vars)` adds up the measure between each variable and all later ones.
#'
#' They are computed from low-rank factors, to a relative error of 1e-6. The rank grows fast with the
#' number of columns, and is n for the Laplace kernel, which then holds n by n matrices. For several
#' columns with more than 2,000 distinct rows, the median distance is estimated, to within 1%.
#'
#' With the default `eps`, independent data score well above 0: use [chs_test()] to judge a value.
#'
#' @inheritSection rdc Data
#' @param x,y,z Vectors, factors, matrices or data frames, with the same samples in rows.
#'   `chs_joint()` also takes `z = NULL`.
#' @param vars A list of such variables, or a data frame or matrix with one in each column.
#' @param eps A positive number: the regularisation. Smaller values see finer detail, and more noise.
#' @param sigma A positive number: the kernel's width. `NULL` takes each variable's median non-zero
#'   distance.
#' @param kernel A string: `"gaussian"` or `"laplace"`. Between categories the kernel is 1 if they
#'   are equal and 0 if not.
#' @param copula A flag: whether to use ranks. `FALSE` gives the normalised Hilbert-Schmidt measure.
#' @param max_rank A whole number: the most columns in a kernel's factor, for a cheaper
#'   approximation. `NULL` gives the exact value.
#' @param ... The other options of `chs()`, by exact name.
#' @return A number, 0 or more. It is `NA`, with a warning, if a value is missing or a variable
#'   other than `z` is constant.
#' @references Reddi and Póczos (2013). Scale invariant conditional dependence measures.
#'   *Proceedings of the 30th International Conference on Machine Learning*.
#' @examples
#' set.seed(1)
#' z <- runif(300)
#' x <- z + rnorm(300, sd = 0.2)
#' y <- z + rnorm(300, sd = 0.2)
#' chs(x, y, eps = 1e-3)
#' chs_cond(x, y, z, eps = 1e-3)
#' chs_joint(list(x, y, z), eps = 1e-3)
#' @export
chs <- function(x, y, eps = 1e-6, sigma = NULL, kernel = c("gaussian", "laplace"), copula = TRUE,
                max_rank = NULL) {
  chs_coefficient(list(x = x, y = y), chs_options(eps, sigma, kernel, copula, max_rank))
}

#' @rdname chs
#' @export
chs_cond <- function(x, y, z, eps = 1e-6, ...) {
  if (is.null(z)) {
    abort("`z` must not be NULL. Without it, use `chs()`.")
  }
  chs_coefficient(list(x = x, y = y, z = z), measure_options("chs", list(eps = eps, ...)))
}

#' @rdname chs
#' @export
chs_joint <- function(vars, z = NULL, ...) {
  chs_coefficient(c(joint_inputs(vars), list(z = z)), measure_options("chs", list(...), eps = process$defaults$eps))
}

#' Joint CHS, of which the other two are the case of two variables
#' @param inputs A named list of what the user gave, which may end with `z`.
#' @param measure A list from [chs_options()].
#' @noRd
chs_coefficient <- function(inputs, measure) {
  variables <- as_variables(inputs)
  arguments <- list(vars = variables[names(variables) != "z"], z = variables[["z"]], measure = measure)
  check_finite(variables, measure)
  coefficient("chs", variables, arguments, is_quick = length(variables) * sample_count(variables[[1]]) < 1000)
}

#' A coefficient, or `NA` with a warning that says why not
#' @param variables A named list of all the variables among `arguments`.
#' @inheritParams run_engine
#' @noRd
coefficient <- function(task, variables, arguments, is_quick) {
  incomplete <- incomplete_rows(variables)
  if (!is.null(incomplete)) {
    holders <- names(Filter(function(variable) anyNA(variable, recursive = TRUE), variables))
    warn(
      "The result is NA: ", counted(sum(incomplete), "row"), " of ", counted(length(incomplete)),
      " with missing values, in ", paste0("`", holders, "`", collapse = " and "), "."
    )
    return(NA_real_)
  }
  value <- run_engine(task, arguments, is_quick = is_quick)
  if (is.list(value)) {
    warn_untestable(value, variables)
    return(NA_real_)
  }
  value
}
