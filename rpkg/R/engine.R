p_types <- c("exact", "sampled", "tail", "saddlepoint", "floor")

process <- new.env(parent = emptyenv())

#' Note this process, for [default_threads()], and the engine's defaults
#' @param libname,pkgname Strings, unused.
#' @noRd
.onLoad <- function(libname, pkgname) { # nolint: object_name_linter.
  process$id <- Sys.getpid()
  process$defaults <- run_engine("defaults", list(), 1, is_quick = TRUE)
  process$free_scheme <- run_engine("scheme", list(method = "auto", detrend = TRUE), 1, is_quick = TRUE)
}

#' The cores that the scheduler, the cgroup and R's own settings allow. Workers share theirs, and take one.
#' @noRd
default_threads <- function() {
  if (Sys.getpid() != process$id) {
    return(1L)
  }
  # Asking takes longer than a small test.
  if (is.null(process$threads)) {
    is_forked <- isNamespaceLoaded("parallel") && parallelly::isForkedChild()
    is_worker <- is_forked || any(grepl("RSOCK", commandArgs(), fixed = TRUE))
    is_checked <- nzchar(Sys.getenv("_R_CHECK_PACKAGE_NAME_"))
    process$threads <- if (is_worker) 1L else as.integer(min(parallelly::availableCores(), if (is_checked) 2))
  }
  process$threads
}

#' The number of threads to use
#' @param threads What the user gave as `threads`, or `NULL`.
#' @noRd
thread_count <- function(threads = NULL) {
  threads <- threads %||% getOption("rankdep.threads")
  if (is.null(threads)) {
    return(default_threads())
  }
  as.integer(check_number(threads, "threads", 1, 1024, whole = TRUE))
}

#' Unwrap the engine's reply
#'
#' Data that define no answer give a list of class `untestable`; any other failure is an error.
#' @param reply A list of `value` or `failure`.
#' @noRd
value_of <- function(reply) {
  failure <- reply$failure
  if (is.null(failure)) {
    return(reply$value)
  }
  if (failure$kind != "untestable") {
    abort(failure$message, kind = failure$kind)
  }
  structure(list(reason = failure$reason), class = "untestable")
}

#' Run one of the engine's tasks
#' @param task A string: the task's name.
#' @param arguments A named list.
#' @param threads What the user gave as `threads`, or `NULL`.
#' @param is_quick A flag: whether the task is too short to need interrupting.
#' @param readers A list of functions from [feature_reader()], by side.
#' @param label A string for the progress bar, or `NULL` for none.
#' @noRd
run_engine <- function(task, arguments, threads = NULL, is_quick = FALSE, readers = list(), label = NULL) {
  custom <- arguments[["measure"]][["custom"]]
  if (is_quick && is.null(custom)) {
    return(value_of(.Call(wrap__run_now, task, arguments, thread_count(threads))))
  }
  runner <- .Call(wrap__open_runner, thread_count(threads))
  act <- function(action, arguments = list()) value_of(.Call(wrap__act, runner, action, arguments))
  on.exit(act("close"))
  act(task, arguments)
  await(act, custom, readers, label)
}

#' Wait for a runner's task, showing progress, and reading features and applying the user's `f` for it
#' @param act A function that acts on the runner.
#' @param custom The user's `f`, or `NULL`.
#' @inheritParams run_engine
#' @noRd
await <- function(act, custom, readers, label) {
  bar <- NULL
  looked <- proc.time()[["elapsed"]]
  repeat {
    news <- act("poll")
    switch(names(news)[1],
      reason = return(news),
      done = return(news$done),
      apply = act("applied", list(features = apply_custom(custom, news$apply))),
      read = act("read", readers[[news$source]](news$read))
    )
    if (proc.time()[["elapsed"]] - looked > 0.09) {
      if (!is.null(label)) {
        bar <- bar %||% cli::cli_progress_bar(label, total = 1000, auto_terminate = FALSE)
        cli::cli_progress_update(set = floor(1000 * news$progress), id = bar)
      }
      check_interrupt()
      looked <- proc.time()[["elapsed"]]
    }
  }
}

#' Let R look for an interrupt, which on Windows it does only in a sleep of at least a millisecond
#' @noRd
check_interrupt <- function() {
  Sys.sleep(0.001)
}

#' Apply the user's `f`, and shape its result as a double matrix
#' @param f A function.
#' @param projections A double matrix.
#' @noRd
apply_custom <- function(f, projections) {
  features <- f(projections)
  if (is.data.frame(features)) {
    features <- as.matrix(features)
  }
  if (!is.numeric(features) && !is.logical(features)) {
    abort("`f` must return numbers, not ", describe(features), ".")
  }
  rows <- if (is.matrix(features)) nrow(features) else nrow(projections)
  if (length(features) == 0 || length(features) %% rows != 0) {
    abort("`f` must return a value for each element of its matrix, not ", describe(features), ".")
  }
  matrix(as.double(features), rows)
}

#' Warn that the data define no answer
#' @param untestable A list of class `untestable`.
#' @param variables A named list of variables from [as_variable()].
#' @param scheme A string: the `name` from [scheme_of()].
#' @noRd
warn_untestable <- function(untestable, variables, scheme = "free") {
  n <- sample_count(variables[[1]])
  if (untestable$reason == "too few events") {
    return(warn("The result is NA: `y` has too few events."))
  }
  if (untestable$reason == "too few samples") {
    overlap <- " The ranks of RDC's two feature sets add up to n or more, which forces a value of 1."
    cause <- switch(scheme,
      matched = " For CHS, a continuous `z` needs at least 10, and more than 3 for each of its columns.",
      adjusted = " The terms of `z` must leave at least 3 degrees of freedom, and RDC needs more.",
      `between subjects` = " There are too few subjects for the strata of `z`.",
      if (n > 1) overlap
    )
    return(warn("The result is NA: too few samples (", n, " complete).", cause))
  }
  constant <- Position(is_constant, variables)
  if (is.na(constant) || names(variables)[constant] == "z") {
    name <- if (untestable$reason == "constant") 1 else 2
    cause <- "given `z`, so no sample is informative"
    if (is.null(variables$z)) {
      cause <- c(free = "to this `f` or `sigma`", `risk sets` = "among those at risk")[scheme]
      cause <- if (is.na(cause)) "given `subject`" else cause
    }
    return(warn("The result is NA: `", names(variables)[name], "` is constant ", cause, "."))
  }
  warn("The result is NA: `", names(variables)[constant], "` is constant.")
}
