#' Run a screen here, or in parts on a BiocParallel back end
#' @param task A string. The engine also has it with `_combine` appended, to join parts.
#' @param options A list that may hold `threads` and `BPPARAM`.
#' @inheritParams run_engine
#' @noRd
run_screen <- function(task, arguments, prepare, custom, options) {
  back_end <- options[["BPPARAM"]]
  if (is.null(back_end)) {
    return(run_engine(task, arguments, options[["threads"]], prepare = prepare, label = "Screening", custom = custom))
  }
  if (!inherits(back_end, "BiocParallelParam")) {
    abort("`BPPARAM` must be a BiocParallel back end, not ", describe(back_end), ".")
  }
  parts <- max(1, BiocParallel::bpnworkers(back_end))
  threads <- options[["threads"]] %||% if (parts > 1) 1
  job <- list(task = task, arguments = arguments, threads = threads, prepare = prepare, custom = custom)
  lost <- function(cause) abort("A worker did not finish, so there is no result: ", cause, kind = "worker")
  results <- tryCatch(
    BiocParallel::bplapply(seq_len(parts), run_part, parts = parts, job = job, BPPARAM = back_end),
    error = function(error) lost(conditionMessage(error))
  )
  for (result in Filter(function(result) inherits(result, "rankdep_error"), results)) {
    result$call <- user_call()
    stop(result)
  }
  returned <- sum(vapply(results, is.raw, NA))
  if (returned != parts) {
    lost(paste(returned, "of", parts, "parts came back."))
  }
  run_engine(paste0(task, "_combine"), list(parts = results), 1)
}

#' Run one part on a worker. Our own errors come back as values, so that they keep their class.
#' @param part,parts Whole numbers: which part, of how many.
#' @param job A list of the arguments of [run_engine()].
#' @noRd
run_part <- function(part, parts, job) {
  arguments <- c(job$arguments, list(part = part, parts = parts))
  tryCatch(
    run_engine(job$task, arguments, job$threads, prepare = job$prepare, custom = job$custom),
    rankdep_error = identity
  )
}
