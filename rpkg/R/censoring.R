#' Censored outcomes
#'
#' In [dep_test()] and [dep_screen()], `y` may be a right-censored `survival::Surv`, or name such a column in the
#' sample sheet. The test asks whether the hazard depends on the feature in any way: steadily, as Cox's model
#' assumes, or with both ends at risk, or with hazards that cross.
#'
#' At each event, the one who has it is compared with those who are still at risk. So censoring may follow the
#' feature, as long as it does not foretell the event. `resolution` gives the detail in the feature and in time:
#' `"1x1"` is a log-rank test for trend, `"2x1"` allows a U shape, and `"1x2"` an effect that changes with time.
#' Nothing is permuted. The p-value comes from the partial likelihood, with Efron's rule for tied times.
#'
#' @section Direction:
#' `hazard.ratio` is the hazard of the feature's upper half over that of its lower half, from a Cox model in its
#' ranks. For two values or categories it is that of the second over the first, as from `coxph()`; given a
#' continuous `z` the two are only close. Above 1, more of the feature means a higher risk.
#'
#' `spearman` is the matching correlation with the time, so it is then negative. Neither describes a U shape
#' or hazards that cross: look at `plot(screen, "hits")`, which draws Kaplan-Meier curves.
#'
#' @section Covariates and subjects:
#' Categories in `z` are strata with their own hazards. Other covariates enter a Cox model, and the feature is
#' adjusted for them as in [conditioning]. That takes two events for each term, and two more. With [subjects],
#' each must have one time, and its samples of the feature are averaged.
#'
#' @section Limits:
#' Left or interval censoring, late entry, competing risks, repeated events and negative times are refused. For the
#' hazard of one cause, count the other causes as censored. The method is `"multiscale"`.
#' Nothing is permuted for a p-value, so `tail = FALSE` is refused.
#'
#' `Surv()` drops the names of its times, so its samples go by position. To match them by name, set its
#' `rownames()`, or pass it as the one column of a data frame with row names.
#' @name censoring
#' @seealso `vignette("designs")`
#' @examples
#' if (requireNamespace("survival", quietly = TRUE)) {
#'   dep_test(survival::Surv(time, status) ~ karno | celltype, data = survival::veteran)
#' }
NULL

#' Whether an input is a `Surv`, or a table of one
#' @param x What the user gave.
#' @noRd
is_censored <- function(x) {
  is_table <- inherits(x, c("data.frame", "DataFrame")) && ncol(x) == 1
  inherits(if (is_table) x[[1]] else x, c("Surv", "Surv2"))
}

#' A censored outcome as a plain matrix of times and events
#' @param x An input that [is_censored()].
#' @noRd
censored_values <- function(x) {
  labels <- row_labels(x)
  x <- if (is.matrix(x)) x else x[[1]]
  type <- if (inherits(x, "Surv2")) "Surv2" else attr(x, "type")
  if (!identical(type, "right")) {
    kind <- switch(type %||% "",
      left = "left-censored times",
      interval = "interval-censored times",
      counting = "start and stop times (type \"counting\")",
      mright = ,
      mcounting = "several kinds of event (type \"mstate\")",
      "times of another kind"
    )
    abort("The <Surv> object has ", kind, ", which are not supported. Only `Surv(time, event)` is; see `?censoring`.")
  }
  values <- matrix(as.double(unclass(x)), ncol = 2, dimnames = list(labels, c("time", "status")))
  if (any(values[, "time"] < 0, na.rm = TRUE)) {
    abort(
      "The <Surv> object has the negative time ", format(min(values[, "time"], na.rm = TRUE)), ", which may mean ",
      "missing, or a wrong date. Make it `NA`, or count time from an earlier start."
    )
  }
  values
}

#' The number of events, with one for each subject at most
#' @param study A list of `survival`, and perhaps `subject`.
#' @noRd
event_count <- function(study) {
  events <- study$survival[[2]]
  sum(events[!duplicated(study[["subject"]] %||% seq_along(events))])
}
