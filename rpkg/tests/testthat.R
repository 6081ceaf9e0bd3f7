library(testthat)
library(rankdep)

test_check("rankdep", reporter = "summary")
