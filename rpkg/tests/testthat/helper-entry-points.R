# Every entry point, as a function from x and y to the numbers it reports for them.
quick_test <- function(test) {
  function(x, y, ...) unlist(test(x, y, ..., B = 99, tail = FALSE)[c("statistic", "p.value", "n")])
}
first_row <- function(screen) {
  function(x, y, ...) unlist(as.list(screen(x, y, ..., B = 99, p_min = 1e-4)[1, ])[c("statistic", "p.value", "n")])
}
third_variable <- function(x) seq_len(NROW(x)) %% 7

coefficient_calls <- list(
  rdc = rankdep::rdc,
  chs = rankdep::chs,
  chs_cond = function(x, y, ...) rankdep::chs_cond(x, y, third_variable(x), ...),
  chs_joint = function(x, y, ...) rankdep::chs_joint(list(x = x, y = y), ...)
)
test_calls <- lapply(list(
  dep_test = rankdep::dep_test,
  rdc_test = rankdep::rdc_test,
  chs_test = rankdep::chs_test,
  chs_cond_test = function(x, y, ...) rankdep::chs_cond_test(x, y, factor(rep("a", NROW(x))), ...),
  chs_joint_test = function(x, y, ...) rankdep::chs_joint_test(list(x = x, y = y), ...)
), quick_test)
screen_calls <- list(
  dep_screen = first_row(rankdep::dep_screen),
  listed = first_row(function(x, y, ...) rankdep::dep_screen(x, y, ..., method = "chs", pairs = cbind(1, 1))),
  max_t = first_row(function(x, y, ...) rankdep::dep_screen(x, y, ..., method = "rdc", adjust = "maxT")),
  dep_matrix = function(x, y, ...) c(rankdep::dep_matrix(x, y, ...))
)
joint_calls <- list(
  dep_screen_joint = first_row(function(x, y, ...) rankdep::dep_screen_joint(x, third_variable(x), y, ...))
)
model_calls <- list(
  rdc_fit = function(x, y) rankdep::rdc_fit(x, y)$cor,
  dep_select = function(x, y, ...) rankdep::dep_select(x, y, 1, ...)$statistic
)
entry_points <- c(coefficient_calls, test_calls, screen_calls, joint_calls, model_calls)

# These take both variables as columns of one data frame.
both <- function(x, y) list2DF(list(x = x, y = y))
adapter_calls <- list(
  pcalg_test = function(x, y, ...) rankdep::pcalg_test(1, 2, NULL, list(data = both(x, y), B = 99, tail = FALSE, ...)),
  bnlearn_test = function(x, y, ...) {
    rankdep::bnlearn_test("x", "y", NULL, both(x, y), list(B = 99, tail = FALSE, ...))[2]
  }
)

each_call <- function(calls, check) {
  for (name in names(calls)) check(function(...) seeded(calls[[name]](...)), name)
}

expect_refused <- function(call, cause, ...) {
  testthat::expect_error(call, cause, fixed = TRUE, class = "rankdep_error_input", ...)
}
