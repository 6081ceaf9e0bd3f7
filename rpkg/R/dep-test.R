#' Test for dependence of any shape
#'
#' A permutation test of whether `x` and `y` are independent, given `z` if there is one.
#' `rdc_test()`, `chs_test()` and `chs_cond_test()` are `dep_test()` with `method` set.
#' `chs_joint_test()` tests whether several variables are jointly independent.
#'
#' @section Methods:
#' * `"multiscale"` looks for a steady trend, and for ever finer curves and changes in spread. Its p-value
#'   allows for having tried them all. It finds nearly all the trends that Spearman's test finds, and the other
#'   patterns too. Its score involves nothing random, and is the same with `x` and `y` swapped.
#'   `resolution` says how much detail in `x` and in `y` gave the best score: 1 is a trend, 2 allows one bend, and
#'   16 is the finest. It is not a shape: a strong straight line can score best at 2 by 2. See [dep_shape()].
#' * `"rdc"` tests [rdc()]. Under one seed, the statistic equals it.
#' * `"chs"` tests [chs()], with `eps = 0.01` unless it is given, because the coefficient's default
#'   makes a weak test. Given the same `eps`, the statistic equals it.
#' * `"auto"` is `"multiscale"`. With `detrend = FALSE` and a continuous `z` it is `"chs"`.
#'
#' `chs_joint_test()` tests each variable against all later ones, and combines those p-values,
#' which are independent under the null, by Fisher's method.
#'
#' @section P-values:
#' `p.type` says how the p-value was got, and `p.error` is the standard error of its base-2
#' logarithm: with 0.5, two runs in three are within a factor of 1.4 of the truth.
#' * `"exact"`: the data can be rearranged in at most `B` distinct ways, and all were tried.
#' * `"sampled"`: (1 + b) / (1 + B), where b of `B` random permutations scored as high as the data.
#' * `"tail"`: too few permutations scored that high, so the p-value was estimated in steps, each of which
#'   keeps the higher half of the permutations and shuffles them further (multilevel splitting).
#' * `"saddlepoint"`: a formula that approximates what endless permutations would give, without drawing any.
#'   `p.error` is how far the two usually differ. That is large for two variables that are mostly zero, where
#'   the formula gives less weight than permutations do to a few rare values that meet by chance.
#' * `"floor"`: the true p-value is at most the one given, which is the smallest that was sought (`p_min`).
#'   Report it with `<`.
#'
#' A p-value is exact if it can be. If not, it is `"sampled"` or `"tail"` where that is quick: with at most 1,000
#' samples, down to 1e-30, and in a screen only if at least 5% of the pairs have the same pattern of ties. All
#' others come from the saddlepoint, as do those of tests that are adjusted for `z`. Permutations are drawn at
#' any size for a factor with few samples (or few non-zero values) in each of many levels, and for CHS given a
#' continuous `z`. With `tail = FALSE` every p-value is `"exact"` or `"sampled"`.
#'
#' Without `p_min` the floor is 1e-300. With it, a `"tail"` is followed all the way there, even beyond 1e-30. That takes
#' longer than the saddlepoint, and in a small study gives a smaller and more accurate p-value.
#'
#' @inheritSection rdc Data
#' @param x,y Vectors, factors, matrices or data frames, with the same samples in rows. Rows with a
#'   missing value are left out. Or `x` is a formula, `y ~ x` or `y ~ x | z`, in which `+` joins
#'   columns into one variable and `.` stands for all other columns of `data`. One of the two may be a `Surv`;
#'   see [censoring].
#' @param z The same, to condition on, or `NULL`. See [conditioning].
#' @param method A string; see Methods.
#' @param ... Options, by exact name: the measure's own (see [rdc()] and [chs()]); `p_min`, a number
#'   below which no p-value is sought (see below); `threads`, a whole number (see [rankdep]); and
#'   `detrend`, a flag (see [conditioning]). The named tests also pass on `z`, `B` and `tail`.
#' @param B A whole number: how many random permutations to draw.
#' @param tail A flag: whether p-values may go below what `B` permutations can show.
#' @param data A data frame, list or environment with the formula's variables.
#' @param subset An expression, evaluated in `data`, that gives the rows to use.
#' @param subject A vector or factor of each sample's patient or donor, where they have several; see [subjects].
#'   With a formula it is evaluated in `data`. Otherwise it is one of the options.
#' @param vars A list of variables, or a data frame or matrix with one in each column.
#' @return A list of class `c("dep_test", "htest")`. Beside `statistic`, `parameter` and `p.value`:
#'   * `estimate`: an effect size from 0 to 1. It is the largest correlation between the curves of `x` and of `y`
#'     that the test compared (their canonical correlation), and has no sign.
#'   * `n`: the number of complete rows.
#'   * `p.type`, `p.error`: see P-values. `B` is the number of permutations tried, or 0 if none were needed.
#'   * `resolution`: for the multiscale test, see Methods.
#'   * `shape`: if the p-value is at most 0.05, and two single columns show one, a list of the `shape` and the `turn`
#'     as in [dep_shape()], and which variable it runs `along`.
#'   * `scheme`: which samples were compared. It is `"free"` for all of them; `"strata"`, `"adjusted"` or
#'     `"matched"` given `z` (see [conditioning]); `"between subjects"` or `"within subjects"` (see [subjects]); or
#'     `"risk sets"` (see [censoring]). `exact` is `TRUE` if that comparison relies on no fitted model.
#'   * `subjects`, `events`, `hazard.ratio`: where the study has those.
#'   * `null`, `points`, `context`: for plots, up to 999 values that the statistic takes by chance, and
#'     2,000 samples of the data.
#'
#'   Data that cannot be tested, such as a constant, give `NA` with a warning.
#' @seealso [dep_screen()] for many tests at once.
#' @examples
#' set.seed(1)
#' x <- runif(100, -1, 1)
#' dep_test(x, x^2 + rnorm(100, sd = 0.2))
#'
#' dep_test(Sepal.Width ~ Petal.Length | Species, data = iris)
#' rdc_test(iris[, 1:2], iris$Species, B = 999, tail = FALSE)
#' chs_joint_test(mtcars[, c("mpg", "wt", "qsec")])
#' @export
dep_test <- function(x, ...) {
  UseMethod("dep_test")
}

#' @rdname dep_test
#' @export
dep_test.default <- function(x, y, z = NULL, method = c("auto", "multiscale", "rdc", "chs"), ...,
                             B = 9999, tail = TRUE) { # nolint: object_name_linter.
  labels <- list(substitute(x), substitute(y), substitute(z))
  test_pair(x, y, z, method, list(..., B = B, tail = tail), labels)
}

#' @rdname dep_test
#' @export
dep_test.formula <- function(x, data = NULL, ..., subset, subject = NULL) {
  sides <- formula_variables(x, data, if (!missing(subset)) substitute(subset), substitute(subject), parent.frame())
  options <- list(...)
  options$subject <- sides$subject
  # Within subjects, `x` is the response.
  if (!is.null(sides$subject) && !is_censored(sides$y)) {
    sides[c("x", "y", "labels")] <- list(sides$y, sides$x, sides$labels[c(2, 1, 3)])
  }
  method <- options[["method"]] %||% "auto"
  options[["method"]] <- NULL
  test_pair(sides$x, sides$y, sides$z, method, options, sides$labels)
}

#' @rdname dep_test
#' @export
rdc_test <- function(x, y, ...) {
  test_preset(x, y, "rdc", list(...), match.call())
}

#' @rdname dep_test
#' @export
chs_test <- function(x, y, ...) {
  test_preset(x, y, "chs", list(...), match.call())
}

#' @rdname dep_test
#' @export
chs_cond_test <- function(x, y, z, ...) {
  test_preset(x, y, "chs", list(z = z, ...), match.call())
}

#' @rdname dep_test
#' @export
chs_joint_test <- function(vars, z = NULL, ...) {
  labels <- list(substitute(vars), NULL, substitute(z))
  check_exchangeable(list(vars = vars))
  run_test("joint_test", c(joint_inputs(vars), list(z = z)), "chs", list(...), labels)
}

#' A test with its method set, which takes `z` among its options
#' @param call The user's matched call.
#' @inheritParams test_pair
#' @noRd
test_preset <- function(x, y, method, options, call) {
  z <- options[["z"]]
  options[["z"]] <- NULL
  test_pair(x, y, z, method, options, list(call[["x"]], call[["y"]], call[["z"]]))
}

#' Test two variables as the user gave them
#' @inheritParams dep_test
#' @param options A list: the user's `...`, with `B` and `tail`.
#' @param labels A list of the expressions given as `x`, `y` and `z`.
#' @noRd
test_pair <- function(x, y, z, method, options, labels) {
  if (inherits(x, "formula")) {
    abort("`x` must be data here. For a formula, call `dep_test()` with `method = \"", method[1], "\"`.")
  }
  if (missing(y)) {
    abort("`y` is missing. To test the columns of `x` in pairs, use `dep_screen()`.")
  }
  if (is_censored(x) && !is_censored(y)) {
    return(test_pair(y, x, z, method, options, labels[c(2, 1, 3)]))
  }
  inputs <- list(x = x, y = if (is_censored(y)) censored_values(y) else y, z = z)
  inputs$subject <- if (!is.null(options[["subject"]])) as_subject_numbers(options[["subject"]])
  options[["subject"]] <- NULL
  run_test("test", inputs, method, options, labels, is_censored(y))
}

#' Run a test on complete rows
#' @param task A string: `"test"` or `"joint_test"`.
#' @param inputs A named list of what the user gave, with `z` and perhaps `subject` last.
#' @param is_survival A flag: whether `y` holds times and events.
#' @inheritParams test_pair
#' @noRd
run_test <- function(task, inputs, method, options, labels, is_survival = FALSE) {
  check_exchangeable(inputs)
  variables <- as_variables(inputs)
  incomplete <- incomplete_rows(variables)
  if (!is.null(incomplete)) {
    variables <- lapply(variables, take_rows, !incomplete)
  }
  z <- variables[["z"]]
  study <- list(z = z, subject = subject_codes(variables[["subject"]]), survival = if (is_survival) variables$y)
  variables[["subject"]] <- NULL
  check_subjects_in_z(list(y = study$survival), study)
  scheme <- scheme_of(z, method, options)
  options <- conditional_options(options, scheme)
  measure <- measure_options(scheme$method, options, c(null_option_names, "threads", if (task == "test") "subject"))
  check_finite(variables, measure)
  measure <- draw_weights(measure, projected_columns(variables[[1]]), projected_columns(variables[[2]]))
  arguments <- if (task == "test") variables else list(vars = variables[names(variables) != "z"], z = z)
  arguments <- c(arguments, study[-1], list(measure = measure, null = null_options(options)))
  n <- sample_count(variables[[1]])
  result <- run_engine(task, arguments, options[["threads"]])

  scheme <- study_scheme(scheme, result$scheme$name %||% "between subjects", study)
  if (inherits(result, "untestable")) {
    check_subjects_in_z(if (task == "test") variables[2:1], study)
    warn_untestable(result, variables, scheme$name)
    result <- list(statistic = NA_real_, estimate = NA_real_, p.value = NA_real_, p.error = NA_real_)
  }
  inform_informative(result$informative, n, scheme)
  test <- new_dep_test(result, variables, measure, scheme, labels, is_joint = task == "joint_test")
  test$subjects <- scheme$subjects
  if (task == "test" && is.null(scheme$subjects) && !is_survival && isTRUE(test$p.value <= 0.05)) {
    test$shape <- shape_of_test(variables, result$estimate, options[["threads"]])
  }
  test$context <- plot_context(study, plotted_rows(as.double(variables[[1]][[1]])))
  if (is_survival) {
    test[c("events", "hazard.ratio")] <- list(event_count(study), result$hazard.ratio)
  }
  test
}

#' Say how many samples are informative, if some strata are not
#' @param informative A whole number, or `NULL` if it is not known.
#' @param n A whole number: all samples.
#' @param scheme A list from [scheme_of()].
#' @param depth A character vector: how a screen adjusted for depth, if it did.
#' @noRd
inform_informative <- function(informative, n, scheme, depth = NULL) {
  if (scheme$name == "within subjects" && isTRUE(informative < scheme$subjects)) {
    inform(
      counted(informative), " of ", counted(scheme$subjects, "subject"), " are informative: ",
      "in the others a variable is constant."
    )
  }
  strata <- c(if (scheme$name == "strata") "`z`", if ("strata" %in% depth && is.null(scheme$subjects)) "depth")
  # The ends of the range of depth often hold one group alone.
  if (length(strata) && isTRUE(informative < if ("depth" %in% strata) n / 2 else n)) {
    inform(
      counted(informative), " of ", counted(n, "sample"), " are informative: ",
      "the others lie in strata of ", paste(strata, collapse = " and "), " where a variable is constant."
    )
  }
}

#' Assemble a test's result
#' @param result A list from the engine.
#' @param variables A named list of variables from [as_variables()].
#' @param measure A list from [measure_options()].
#' @param scheme A list from [scheme_of()].
#' @param is_joint A flag.
#' @inheritParams run_test
#' @noRd
new_dep_test <- function(result, variables, measure, scheme, labels, is_joint) {
  labels <- lapply(labels, short_label)
  given <- if (!is.null(variables[["z"]])) paste(" given", labels[[3]])
  name <- c(multiscale = "score", rdc = "RDC", chs = if (isFALSE(measure$copula)) "NHS" else "CHS")[[measure$method]]
  title <- if (measure$method == "multiscale") "Multiscale" else name
  kind <- paste0(if (scheme$name != "free" && length(given)) "conditional ", if (is_joint) "joint ", "independence")
  test <- list(
    statistic = stats::setNames(result$statistic, name),
    parameter = measure_parameters(measure),
    p.value = result$p.value,
    estimate = c(`canonical correlation` = result$estimate),
    method = paste(title, if (scheme$name == "risk sets") "log-rank test of" else "permutation test of", kind),
    data.name = paste0(labels[[1]], if (!is_joint) paste(" and", labels[[2]]), given),
    n = sample_count(variables[[1]]),
    p.error = result$p.error,
    p.type = result$p.type %||% NA_character_,
    B = result$outcomes %||% 0,
    resolution = if (!is.null(result$resolution)) stats::setNames(result$resolution, c("x", "y")),
    scheme = scheme$name,
    strata = scheme$strata,
    exact = scheme$exact,
    null = result$null %||% numeric(),
    points = plotted_pair(variables, if (is_joint) names(variables) else unlist(labels))
  )
  structure(test, class = c("dep_test", "htest"))
}

#' The first column of the first two variables, named for a plot's axes
#' @inheritParams new_dep_test
#' @param labels A character vector: the variables' names.
#' @noRd
plotted_pair <- function(variables, labels) {
  axis <- function(j) {
    is_one <- length(variables[[j]]) == 1 || identical(names(variables[[j]]), c("time", "status"))
    if (is_one) labels[j] else paste0(labels[j], " (first column)")
  }
  points <- lapply(variables[1:2], function(variable) plotted_values(variable[[1]]))
  stats::setNames(points, c(axis(1), axis(2)))
}

#' An argument's expression as one line of text
#' @param expression A symbol, call or value.
#' @noRd
short_label <- function(expression) {
  lines <- deparse(expression, width.cutoff = 60, nlines = 2)
  if (length(lines) > 1) paste(trimws(lines[1]), "...") else lines
}
