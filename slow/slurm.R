# A screen on a real Slurm: one job is cancelled, and the same call then finishes with the local result.
source("slow/support/slurm.R")

screen <- function(folder = NULL, template = NULL) {
  back_end <- if (!is.null(template)) {
    BiocParallel::BatchtoolsParam(
      4, cluster = "slurm", template = template,
      registryargs = BiocParallel::batchtoolsRegistryargs(file.dir = tempfile())
    )
  }
  set.seed(1)
  # Rounding gives each gene its own null, so that a job lasts long enough to be cancelled.
  genes <- round(2 * rankdep::all_leukemia$expression[, 1:130])
  rankdep::dep_screen(genes, method = "rdc", top = 500, checkpoint = folder, BPPARAM = back_end)
}

local({
  template <- local_slurm()
  folder <- tempfile()
  written <- function() file.mtime(list.files(folder, full.names = TRUE))

  first <- callr::r_bg(function(screen, ...) tryCatch(screen(...), error = identity), list(screen, folder, template))
  wait_until(function() length(written()) >= 2)
  slurm("scancel", slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i")[1])
  wait_until(function() !first$is_alive())
  failure <- first$get_result()
  stopifnot(inherits(failure, "rankdep_error_worker"))
  cat("After scancel:", conditionMessage(failure), "\n")

  wait_until(function() !length(slurm("squeue", "--noheader")))
  before <- written()
  resumed <- screen(folder, template)
  cat(length(before), "units were kept, and", length(written()) - length(before), "done on resuming\n")
  stopifnot(length(written()) > length(before), before %in% written(), identical(resumed, screen()))
  cat("The result is identical to the local one\n")
})
