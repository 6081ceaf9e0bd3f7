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

# The designs whose inputs have roles of their own: a function from those to its numbers, and their clean values.
design_calls <- function(n = 48) {
  set.seed(1)
  variant <- rbinom(n, 2, 0.4)
  x <- 10 * variant + sample(n)
  dose <- sample(n)
  age <- sample(n) + 20
  group <- sample(rep_len(c("a", "b", "c"), n))
  subject <- rep(letters[seq_len(n / 4)], each = 4)
  outcome <- survival::Surv(rexp(n, x), runif(n) < 0.8)
  screen <- first_row(rankdep::dep_screen)
  test <- quick_test(rankdep::dep_test)
  numbers <- function(f, columns) function(...) unlist(lapply(as.list(f(...))[columns], sort), use.names = FALSE)
  markers <- numbers(rankdep::dep_markers, c("statistic", "n", "auc"))
  # A lone column is named after its argument, its header or its position.
  place <- function(ids) data.frame(id = c(ids, "values", "1"), chr = 1, start = 1)
  cis <- function(...) rankdep::dep_cis(..., positions = place("phenotypes"), variants = place("genotypes"), B = 99)
  design <- function(call, ...) list(call = call, inputs = list(...))
  list(
    dep_shape = design(numbers(rankdep::dep_shape, c("shape", "p.monotone")), x = (dose - 24)^2 + x, y = dose, z = age),
    dep_markers = design(markers, x = x, groups = group, z = age),
    subject_test = design(test, x = x, y = dose, z = age, subject = subject),
    subject_screen = design(screen, x = x, y = rep(c("u", "v"), each = n / 2), subject = subject),
    subject_markers = design(markers, x = x, groups = group, subject = subject),
    censored_test = design(numbers(rankdep::dep_test, c("statistic", "p.value", "n")), x = x, y = outcome, z = group),
    censored_screen = design(screen, x = x, y = outcome, z = age),
    dep_cis = design(numbers(cis, c("lead.p.value", "slope", "maf")), genotypes = variant, phenotypes = x, z = age)
  )
}

# `check` gets a function that runs the design with new values for one input, and the others changed by `others`.
each_input <- function(designs, is_wanted, check) {
  for (name in names(designs)) {
    inputs <- designs[[name]]$inputs
    for (role in names(Filter(is_wanted, inputs))) {
      call <- function(value, others = identity) {
        seeded(do.call(designs[[name]]$call, replace(lapply(inputs, others), role, list(value))))
      }
      check(call, inputs[[role]], paste(name, role))
    }
  }
}
