#' Conditional tests for causal discovery
#'
#' [dep_test()] in the forms that the pcalg and bnlearn packages call. Neither package is needed.
#'
#' Graph searches need one answer to each question, so the order of `x` and `y`, and of the
#' conditioning columns, does not matter, and the permutations come from a fixed `seed`. R's own
#' random numbers, and its `RNGkind()`, play no part and are left as they were. Rows with a missing
#' value are left out test by test.
#'
#' A search deletes an edge when the p-value reaches `alpha`. So a p-value that is only an upper bound
#' (the least that `p_min` allows or, with `tail = FALSE`, that `B` can show) comes back as the smallest
#' positive number, and keeps its edge at any `alpha`.
#'
#' A pair that cannot be tested, such as a constant column, is `NA` for pcalg,
#' whose `NAdelete` then decides. For bnlearn, which has no such option, it is 1.
#'
#' @param x,y One column of the data each: a position for `pcalg_test()`, a name for `bnlearn_test()`.
#' @param S,z The columns to condition on, given likewise. There may be none.
#' @param suffStat A list. `data` is a data frame or matrix with samples in rows, and any other
#'   elements are options, as in `args`.
#' @param data A data frame or matrix with samples in rows.
#' @param args A list of options: `seed`, a whole number (1), and any of [dep_test()], such as `B`.
#' @return `pcalg_test()` gives the p-value, and `bnlearn_test()` the statistic and the p-value.
#' @seealso [conditioning] for what is exact and what is approximate.
#' @examples
#' set.seed(1)
#' chain <- data.frame(a = rnorm(200))
#' chain$b <- chain$a^2 + rnorm(200)
#' chain$c <- sin(chain$b) + rnorm(200, sd = 0.5)
#' pcalg_test(1, 3, 2, list(data = chain))
#' bnlearn_test("a", "b", character(), chain, list(B = 999))
#'
#' \dontrun{
#' pcalg::pc(list(data = chain), pcalg_test, alpha = 0.01, labels = names(chain))
#' bnlearn::pc.stable(chain, test = "custom-test", fun = bnlearn_test, alpha = 0.01)
#' }
#' @export
pcalg_test <- function(x, y, S, suffStat) { # nolint: object_name_linter.
  if (!is.list(suffStat) || is.data.frame(suffStat) || is.null(suffStat[["data"]])) {
    abort("`suffStat` must be a list that holds the data, as in `list(data = my_data)`.")
  }
  test_columns(list(x = x, y = y, S = S), suffStat[["data"]], suffStat[names(suffStat) != "data"])[[2]]
}

#' @rdname pcalg_test
#' @export
bnlearn_test <- function(x, y, z, data, args) {
  test <- test_columns(list(x = x, y = y, z = z), data, if (!missing(args)) args)
  if (anyNA(test)) c(0, 1) else test
}

#' Test two columns given others, whatever their order: the statistic and the p-value
#' @param columns A named list of the two columns and the conditioning set, as positions or names.
#' @param data A data frame or matrix.
#' @param options A list, or `NULL`.
#' @noRd
test_columns <- function(columns, data, options) {
  if (length(dim(data)) != 2) {
    abort("`data` must be a data frame or matrix, not ", describe(data), ".")
  }
  places <- Map(column_places, columns, names(columns), MoreArgs = list(data = data))
  if (any(lengths(places[1:2]) != 1) || anyDuplicated(unlist(places))) {
    abort("`x` and `y` must be one column each, and no column may be given twice.")
  }
  options <- as.list(options)
  seed <- check_number(options[["seed"]] %||% 1, "seed", -1e9, 1e9, whole = TRUE)
  method <- options[["method"]] %||% "auto"
  options[c("seed", "method")] <- NULL

  take <- function(places) if (length(places)) data[, sort(places), drop = FALSE]
  pair <- range(unlist(places[1:2]))
  check_exchangeable(list(data = data))
  data <- true_values(data, "`data`")
  if (is.data.frame(data)) {
    data <- as.data.frame(data)
  }
  test <- withCallingHandlers(
    with_seed(seed, test_pair(take(pair[1]), take(pair[2]), take(places[[3]]), method, options, list("x", "y", "z"))),
    rankdep_message = function(condition) invokeRestart("muffleMessage"),
    rankdep_warning = function(condition) {
      if (grepl("constant", conditionMessage(condition), fixed = TRUE)) invokeRestart("muffleWarning")
    }
  )
  is_least <- identical(test$p.type, "floor") || (identical(test$p.type, "sampled") && test$p.value == 1 / (test$B + 1))
  unname(c(test$statistic, if (is_least) .Machine$double.xmin else test$p.value))
}

#' The positions of some columns
#' @param columns A vector of positions or names, or `NULL`.
#' @param name A string: the argument's name.
#' @inheritParams test_columns
#' @noRd
column_places <- function(columns, name, data) {
  places <- match(columns, if (is.character(columns)) colnames(data) else seq_len(ncol(data)))
  if (anyNA(places)) {
    abort("`", name, "` has ", describe(columns[is.na(places)][[1]]), ", which is not a column of the data.")
  }
  places
}
