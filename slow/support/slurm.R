# A one-node Slurm in a scratch folder, which listens on the loopback address alone.

#' Start munge and Slurm, and stop them when `frame` ends
#' @param frame An environment.
#' @return The path of a batchtools template that gives each job one core.
local_slurm <- function(frame = parent.frame()) {
  folder <- withr::local_tempdir(.local_envir = frame)
  path <- function(name) file.path(folder, name)
  ports <- parallelly::freePort(20000:29999) + 0:1
  user <- Sys.info()[["user"]]
  writeLines(con = path("slurm.conf"), c(
    "ClusterName=rankdep", "SlurmctldHost=localhost(127.0.0.1)", "CommunicationParameters=NoInAddrAny,NoCtldInAddrAny",
    paste0(c("SlurmctldPort=", "SlurmdPort="), ports), paste0(c("SlurmUser=", "SlurmdUser="), user),
    "AuthType=auth/munge", "CredType=cred/munge", paste0("AuthInfo=socket=", path("munge.socket")),
    "ProctrackType=proctrack/linuxproc", "TaskPlugin=task/none", "MpiDefault=none",
    "SelectType=select/cons_tres", "SelectTypeParameters=CR_CPU", "SlurmdParameters=config_overrides",
    "SchedulerParameters=batch_sched_delay=0", "KillWait=2",
    paste0(c("StateSaveLocation=", "SlurmdSpoolDir="), path(c("state", "spool"))),
    paste0(c("SlurmctldPidFile=", "SlurmdPidFile="), path(c("slurmctld.pid", "slurmd.pid"))),
    paste0(c("SlurmctldLogFile=", "SlurmdLogFile="), path(c("slurmctld.log", "slurmd.log"))),
    "NodeName=localhost NodeAddr=127.0.0.1 CPUs=2", "PartitionName=main Nodes=localhost Default=YES State=UP"
  ))
  writeLines(con = path("job.tmpl"), c(
    "#!/bin/sh", "#SBATCH --cpus-per-task=1", "#SBATCH --output=<%= log.file %>",
    "Rscript -e 'batchtools::doJobCollection(\"<%= uri %>\")'"
  ))
  for (name in c("state", "spool")) dir.create(path(name))
  withr::local_envvar(
    SLURM_CONF = path("slurm.conf"), PATH = paste0(Sys.getenv("PATH"), ":/usr/sbin"), .local_envir = frame
  )
  start <- function(program, ...) {
    daemon <- processx::process$new(program, c(...), stderr = path(paste0(program, ".err")))
    withr::defer(daemon$kill_tree(), frame)
  }
  processx::run("mungekey", c("--keyfile", path("munge.key")))
  files <- paste0("--", c("key-file", "pid-file", "seed-file", "socket"), "=")
  # Without --force, munged wants a socket that all users can reach. This one is private.
  start("munged", "--foreground", "--force", paste0(files, path(paste0("munge.", c("key", "pid", "seed", "socket")))))
  wait_until(function() file.exists(path("munge.socket")))
  start("slurmctld", "-D")
  start("slurmd", "-D", "-N", "localhost")
  wait_until(function() identical(slurm("sinfo", "--noheader", "--format=%t"), "idle"))
  path("job.tmpl")
}

#' The lines that a Slurm command prints
#' @param command,... Strings.
slurm <- function(command, ...) strsplit(processx::run(command, c(...), error_on_status = FALSE)$stdout, "\n")[[1]]

#' Wait for two minutes at most
#' @param is_done A function that returns a flag.
wait_until <- function(is_done) {
  deadline <- Sys.time() + 120
  while (!is_done()) {
    if (Sys.time() > deadline) stop("Timed out: ", deparse1(body(is_done)))
    Sys.sleep(0.1)
  }
}
