# Without this, callr keeps forked workers from being reaped, and R complains as it ends.
Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")
library(testthat)
library(rankdep)

test_check("rankdep", reporter = "summary")
