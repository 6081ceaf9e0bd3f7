measure_option_names <- list(
  multiscale = character(),
  rdc = c("k", "s", "f"),
  chs = c("eps", "sigma", "kernel", "copula", "max_rank")
)

null_option_names <- c("B", "tail", "p_min", "detrend")
study_option_names <- c("threads", "features", "assay", "depth")
screen_option_names <- c(null_option_names, study_option_names, "BPPARAM", "checkpoint")

#' Check a measure's options, and fill in the defaults of tests and screens
#' @param method A string: one of `names(measure_option_names)`.
#' @param options A list: the user's `...`.
#' @param others A character vector: the other names that `options` may have.
#' @param eps A number: the default `eps`.
#' @noRd
measure_options <- function(method, options, others = character(), eps = process$defaults$test_eps) {
  hint <- function(name) {
    owner <- names(Filter(function(names) name %in% names, measure_option_names))
    if (length(owner)) paste0("It belongs to `method = \"", owner, "\"`, not to \"", method, "\".")
  }
  check_option_names(options, c(measure_option_names[[method]], others), hint)
  own <- options[names(options) %in% measure_option_names[[method]]]
  switch(method,
    multiscale = list(method = method),
    rdc = do.call(rdc_options, own, quote = TRUE),
    chs = do.call(chs_options, c(own, if (!"eps" %in% names(own)) list(eps = eps)), quote = TRUE)
  )
}

#' Check RDC's options
#' @inheritParams rdc
#' @noRd
rdc_options <- function(k = process$defaults$k, s = process$defaults$s, f = sin) {
  if (!is.function(f)) {
    abort("`f` must be a function, not ", describe(f), ".")
  }
  activation <- if (identical(f, sin)) "sin" else if (identical(f, cos)) "cos" else "custom"
  list(
    method = "rdc",
    k = check_number(k, "k", 1, 10000, whole = TRUE),
    s = check_number(s, "s", -1e9, 1e9),
    activation = activation,
    custom = if (activation == "custom") f
  )
}

#' Check CHS's options
#' @inheritParams chs
#' @noRd
chs_options <- function(eps, sigma = NULL, kernel = "gaussian", copula = TRUE, max_rank = NULL) {
  list(
    method = "chs",
    eps = check_number(eps, "eps", 1e-12, 1e6),
    sigma = if (!is.null(sigma)) check_number(sigma, "sigma", 1e-300, 1e300),
    kernel = check_choice(kernel, "kernel", c("gaussian", "laplace")),
    copula = check_flag(copula, "copula"),
    max_rank = if (!is.null(max_rank)) check_number(max_rank, "max_rank", 1, Inf, whole = TRUE)
  )
}

#' Draw RDC's weights from R's generator: x's, then y's, as the original does
#' @param measure A list from [measure_options()]. Other measures draw nothing.
#' @param x_inputs,y_inputs Whole numbers: how many columns each side projects.
#' @param drawn A double vector of weights that were drawn already, or `NULL`.
#' @noRd
draw_weights <- function(measure, x_inputs = 1, y_inputs = 1, drawn = NULL) {
  if (measure$method != "rdc") {
    return(measure)
  }
  if (max(x_inputs, y_inputs) > measure$k) {
    warn(
      "`", if (x_inputs > measure$k) "x" else "y", "` has more columns than `k` = ", measure$k,
      " random features can span, so some dependence cannot be seen. Raise `k`."
    )
  }
  drawn <- drawn %||% rnorm((x_inputs + y_inputs + 2) * measure$k)
  first <- seq_len((x_inputs + 1) * measure$k)
  measure$x_weights <- drawn[first]
  measure$y_weights <- drawn[-first]
  measure
}

#' Check the options of a null distribution, and draw the engine's seed
#' @param options A list that may hold any of `null_option_names`.
#' @importFrom stats rnorm runif
#' @noRd
null_options <- function(options) {
  p_min <- options[["p_min"]]
  list(
    B = check_number(options[["B"]] %||% process$defaults$B, "B", 1, 1e8, whole = TRUE),
    tail = check_flag(options[["tail"]] %||% TRUE, "tail"),
    p_min = if (!is.null(p_min)) check_number(p_min, "p_min", 1e-300, 0.5),
    detrend = check_flag(options[["detrend"]] %||% TRUE, "detrend"),
    seed = sum(floor(runif(2) * 2^26) * c(2^26, 1))
  )
}

#' Which samples a test given `z` exchanges: a list of the scheme's `name`, its `strata`, whether it is
#' `exact`, and the `method`, with `"auto"` settled
#' @param z A variable from [as_variable()] without missing values, or `NULL`.
#' @param method What the user gave as `method`.
#' @param options A list that may hold `detrend`.
#' @noRd
scheme_of <- function(z, method = "auto", options = list()) {
  method <- check_choice(method, "method", c("auto", "multiscale", "rdc", "chs"))
  scheme <- process$free_scheme
  if (!is.null(z) && sample_count(z) > 1) {
    arguments <- list(z = z, method = method, detrend = check_flag(options[["detrend"]] %||% TRUE, "detrend"))
    scheme <- run_engine("scheme", arguments, 1, is_quick = length(z) * sample_count(z) < 1e5)
  }
  scheme$exact <- scheme$name %in% c("free", "strata")
  if (method != "auto") {
    scheme$method <- method
  }
  scheme
}

#' A measure's numeric options, to report with its result
#' @param measure A list from [measure_options()].
#' @noRd
measure_parameters <- function(measure) {
  unlist(measure[c("k", "s", "eps", "sigma", "max_rank")])
}

#' Evaluate code under a seed and R's default generators, and put its random numbers back as they were
#' @param seed A whole number.
#' @param code An expression.
#' @noRd
with_seed <- function(seed, code) {
  saved <- globalenv()[[".Random.seed"]]
  kinds <- RNGkind()
  on.exit({
    suppressWarnings(RNGkind(kinds[1], kinds[2], kinds[3]))
    if (is.null(saved)) rm(".Random.seed", envir = globalenv()) else assign(".Random.seed", saved, globalenv())
  })
  set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")
  code
}
