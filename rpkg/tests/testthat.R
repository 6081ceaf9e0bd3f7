# Without this, callr keeps forked workers from being reaped, and R complains as it ends.
Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")
options(cli.progress_show_after = Inf)
library(testthat)
library(rankdep)

test_check("rankdep", reporter = "summary")
