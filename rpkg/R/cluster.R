#' Run a screen here, or in shares on a BiocParallel back end
#' @param arguments A list of the `measure`, `null`, `selection`, `pairs` and, if there is one, `phenotype`,
#'   `groups` or `windows`.
#' @param study A list from [as_study()], whose features are `x` and perhaps `y`.
#' @param options A list that may hold `threads`, `BPPARAM` and `checkpoint`.
#' @noRd
run_screen <- function(arguments, study, options) {
  arguments <- c(arguments, study_arguments(study), list(checkpoint = checkpoint_folder(options[["checkpoint"]])))
  back_end <- options[["BPPARAM"]]
  if (is.null(back_end)) {
    return(run_on_features("screen", arguments, study, options[["threads"]], "Screening"))
  }
  if (!inherits(back_end, "BiocParallelParam")) {
    abort("`BPPARAM` must be a BiocParallel back end, not ", describe(back_end), ".")
  }
  parts <- max(1, BiocParallel::bpnworkers(back_end))
  plan <- run_on_features("plan", c(arguments, parts = parts), study, 1)
  arguments[c("pairs", "selection")] <- NULL
  arguments$measure$custom <- self_contained(arguments$measure$custom)
  as_job <- function(share) {
    features <- Map(subset_features, study$features, share[names(study$features)])
    list(arguments = c(arguments, share["plan"]), study = list(features = features, rows = study$rows))
  }
  threads <- worker_threads(options[["threads"]], back_end, length(plan$shares))
  results <- run_jobs(lapply(plan$shares, as_job), threads, back_end)
  parts <- c(results, if (!is.null(plan$done)) list(plan$done))
  kind <- arguments[intersect(c("phenotype", "groups", "windows", "survival", "two_groups"), names(arguments))]
  run_engine("combine", c(list(parts = parts), kind), 1)
}

#' Check `checkpoint`, and give its full path
#' @param checkpoint What the user gave, or `NULL`.
#' @noRd
checkpoint_folder <- function(checkpoint) {
  if (is.null(checkpoint)) {
    return(NULL)
  }
  if (!is.character(checkpoint) || length(checkpoint) != 1 || is.na(checkpoint) || !nzchar(checkpoint)) {
    abort("`checkpoint` must be the path of a folder, not ", describe(checkpoint), ".")
  }
  # A worker may start elsewhere, and only a path that exists can be made whole. The engine reports a failure.
  dir.create(checkpoint, showWarnings = FALSE, recursive = TRUE)
  path <- normalizePath(checkpoint, mustWork = FALSE)
  if (validUTF8(path)) path else enc2utf8(path)
}

#' Each worker's threads, or `NULL` if a scheduler gives it cores of its own
#' @param threads What the user gave as `threads`, or `NULL`.
#' @param back_end A BiocParallel back end.
#' @param workers A whole number.
#' @noRd
worker_threads <- function(threads, back_end, workers) {
  if (!is.null(threads)) {
    return(thread_count(threads))
  }
  is_local <- !inherits(back_end, "BatchtoolsParam") ||
    BiocParallel::bpbackend(back_end) %in% c("socket", "multicore", "interactive")
  if (is_local) max(1L, thread_count() %/% max(1L, workers))
}

#' Have workers do their jobs, and return the parts
#' @param jobs A list of lists of `arguments` and `study`.
#' @inheritParams worker_threads
#' @noRd
run_jobs <- function(jobs, threads, back_end) {
  lost <- function(cause) {
    abort(
      "A worker did not finish, so there is no result. With a `checkpoint`, the same call goes on from the finished ",
      "work. The cause: ", cause,
      kind = "worker"
    )
  }
  packages <- intersect(c("Matrix", "DelayedArray", "HDF5Array"), loadedNamespaces())
  has_classes <- any(vapply(unlist(lapply(jobs, \(job) job$study$features), FALSE), \(own) isS4(own$data), NA))
  results <- tryCatch(
    BiocParallel::bplapply(unname(jobs), run_job, threads, if (has_classes) packages, BPPARAM = back_end),
    error = function(error) lost(conditionMessage(error))
  )
  for (result in Filter(function(result) inherits(result, "rankdep_error"), results)) {
    result$call <- user_call()
    stop(result)
  }
  returned <- sum(vapply(results, is.raw, NA))
  if (returned != length(jobs)) {
    lost(paste(returned, "of", length(jobs), "parts came back."))
  }
  results
}

#' Do one job on a worker. Our own errors come back as values, so that they keep their class.
#' @param job A list of `arguments` and `study`.
#' @param packages A character vector: those that define the data's classes, which a fresh worker lacks.
#' @inheritParams worker_threads
#' @noRd
run_job <- function(job, threads, packages) {
  lapply(packages, loadNamespace)
  study <- with_readers(job$study, environment(), threads)
  tryCatch(run_on_features("run_plan", job$arguments, study, threads), rankdep_error = identity)
}

#' A function together with what it uses from the workspace and from attached packages, which a worker lacks
#' @param f A function, or `NULL`.
#' @noRd
self_contained <- function(f) {
  originals <- copies <- list()
  copy <- function(value) {
    if (typeof(value) != "closure" || !identical(topenv(environment(value)), globalenv())) {
      return(value)
    }
    known <- Position(function(original) identical(original, value), originals)
    if (!is.na(known)) {
      return(copies[[known]])
    }
    original <- value
    environment(value) <- new.env(parent = globalenv())
    # Entered first, so that functions which call each other are copied once.
    originals <<- c(originals, original)
    copies <<- c(copies, value)
    for (name in codetools::findGlobals(original)) {
      used <- get0(name, environment(original))
      if (!identical(used, get0(name, baseenv()))) assign(name, copy(used), environment(value))
    }
    value
  }
  copy(f)
}
