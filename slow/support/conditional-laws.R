# The laws of the conditional simulations. A cell is a function of no arguments
# that draws list(x, y, z).

normal_z <- function(n, d) matrix(stats::rnorm(n * d), n, d)
index_of <- function(z) rowSums(z) / sqrt(ncol(z))

random_link <- function() {
  links <- list(identity, function(t) t^2, function(t) t^3, tanh, function(t) exp(-abs(t)))
  links[[sample.int(length(links), 1)]]
}

# Laws that treat x and y alike: each maps z and a noise vector to a variable.
symmetric_laws <- list(
  linear = function(z, e) index_of(z) + e / 2,
  post_nonlinear = function(z, e) random_link()(rowMeans(z) + e),
  sine = function(z, e) sin(2 * z[, 1]) + 0.3 * e,
  variance = function(z, e) z[, 1] * e,
  interaction = function(z, e) z[, 1] * z[, ncol(z)] + e / 2
)
null_laws <- c(names(symmetric_laws), "binary")
alternative_laws <- c(null_laws, "quadratic", "sign_flip")

# One draw of the suite. x and y are independent given z when `coupling` is 0.
draw_suite <- function(law, n, d, coupling) {
  z <- normal_z(n, d)
  m <- index_of(z)
  e <- normal_z(n, 3)
  a <- e[, 1] + coupling * e[, 3]
  b <- e[, 2] + coupling * e[, 3]
  pair <- switch(law,
    binary = list(as.numeric(m + a > 0), m + b / 2),
    quadratic = list(m + e[, 1] / 2, m + e[, 2] / 2 + 0.35 * coupling * e[, 1]^2),
    sign_flip = list(m + e[, 1] / 2, m + (e[, 2] + coupling * e[, 1] * sign(z[, 1])) / 2),
    list(symmetric_laws[[law]](z, a), symmetric_laws[[law]](z, b))
  )
  list(x = pair[[1]], y = pair[[2]], z = z)
}

suite_cells <- function(laws, n, coupling) {
  grid <- expand.grid(d = c(1, 3, 5), law = laws, stringsAsFactors = FALSE)
  cells <- Map(function(law, d) function() draw_suite(law, n, d, coupling), grid$law, grid$d)
  stats::setNames(cells, paste0(grid$law, "_d", grid$d))
}

# A null cell in which x and y are separate draws from `law(z)`.
twin_cell <- function(draw_z, law) {
  function() {
    z <- draw_z()
    list(x = law(z), y = law(z), z = z)
  }
}

confounded_cells <- function(n) {
  laws <- list(
    tight_0.1 = function(m) m + 0.1 * stats::rnorm(n),
    tight_0.2 = function(m) m + 0.2 * stats::rnorm(n),
    exponential = function(m) exp(m) + 0.3 * stats::rnorm(n),
    censored = function(m) pmax(m + 0.3 * stats::rnorm(n), 0),
    poisson = function(m) stats::rpois(n, exp(1.5 * m))
  )
  lapply(laws, function(law) twin_cell(function() normal_z(n, 3), function(z) law(index_of(z))))
}

# Nulls shaped like the data that users bring.
applied_cells <- function(n) {
  library_size <- function() cbind(exp(stats::rnorm(n, 8, 0.7)))
  counts <- function(z, per_read) stats::rnbinom(n, mu = z[, 1] * per_read, size = 5)
  detected <- function(z) stats::rbinom(n, 1, stats::plogis(1.5 * (log(z[, 1]) - 8)))
  batch_and_dose <- function() cbind(stats::rnorm(n), sample.int(4, n, replace = TRUE))
  list(
    counts = twin_cell(library_size, function(z) counts(z, 5e-3)),
    sparse_counts = twin_cell(library_size, function(z) counts(z, 1e-4)),
    normalised_counts = twin_cell(library_size, function(z) log1p(1e4 * counts(z, 5e-4) / z[, 1])),
    zero_inflated = twin_cell(library_size, function(z) detected(z) * counts(z, 5e-3)),
    two_binary = twin_cell(
      function() normal_z(n, 3),
      function(z) stats::rbinom(n, 1, stats::plogis(2 * index_of(z)))
    ),
    cauchy_noise = twin_cell(function() normal_z(n, 3), function(z) index_of(z) + stats::rcauchy(n) / 2),
    heavy_z = twin_cell(
      function() matrix(stats::rt(3 * n, 2), n),
      function(z) index_of(z) + stats::rt(n, 2) / 2
    ),
    ten_columns = twin_cell(function() normal_z(n, 10), function(z) index_of(z) + stats::rnorm(n) / 2),
    ten_columns_curved = twin_cell(
      function() normal_z(n, 10),
      function(z) tanh(z[, 1]) + z[, 2]^2 / 2 + z[, 3] * z[, 4] / 2 + stats::rnorm(n) / 2
    ),
    slope_by_batch = twin_cell(
      batch_and_dose,
      function(z) z[, 2] + (z[, 2] - 2.5) * z[, 1] + z[, 2] * stats::rnorm(n) / 4
    )
  )
}

# Nulls that one smooth index of z does not describe.
awkward_cells <- function(n) {
  cell <- function(d, law) twin_cell(function() normal_z(n, d), function(z) law(z, stats::rnorm(n)))
  coin <- function(logit) stats::rbinom(n, 1, stats::plogis(logit))
  list(
    hurdle = cell(3, function(z, e) coin(2 * z[, 1]) * exp(z[, 2] + e / 2)),
    rounded_scale = cell(3, function(z, e) round(z[, 1] + exp(z[, 2] / 2) * e)),
    three_way = cell(3, function(z, e) z[, 1] * z[, 2] * z[, 3] + e / 2),
    radial = cell(3, function(z, e) sqrt(rowSums(z^2)) + 0.3 * e),
    threshold = cell(2, function(z, e) 2 * (z[, 1] > 0.3) + e / 2),
    reversing_skew = cell(2, function(z, e) sign(z[, 1]) * (stats::rexp(n) - 1)),
    rare_events = cell(2, function(z, e) coin(2 * z[, 1] - 4)),
    two_factors = cell(2, function(z, e) factor(max.col(cbind(z[, 1], z[, 2], -z[, 1], 0) + normal_z(n, 4)))),
    correlated_z = twin_cell(
      function() 0.4 * normal_z(n, 4) + stats::rnorm(n),
      function(z) z[, 1]^2 - z[, 2] * z[, 3] + sin(2 * z[, 4]) + stats::rnorm(n) / 2
    ),
    two_columns_each = cell(2, function(z, e) cbind(z[, 1] + e / 2, z[, 2]^2 + stats::rnorm(n) / 2))
  )
}

# Nulls with many covariates, or with numbers that stand for subjects, batches or grades.
design_cells <- function(n) {
  noise <- function() stats::rnorm(n)
  many <- function(d) {
    twin_cell(function() normal_z(n, d), function(z) index_of(z) + noise() * exp(z[, 1] / 3) / 2)
  }
  # x and y share an effect of each distinct value of `draw_z()`.
  shared <- function(draw_z, size = 1) {
    function() {
      z <- draw_z()
      ids <- match(as.data.frame(z)[[1]], unique(as.data.frame(z)[[1]]))
      effect <- size * stats::rnorm(max(ids))[ids]
      list(x = effect + noise(), y = effect + noise(), z = z)
    }
  }
  pick <- function(values) sample(values, n, replace = TRUE)
  c(
    list(twenty_columns = many(20)),
    if (n > 100) list(sixty_columns = many(60)),
    list(
      subject_numbers = shared(function() rep(seq_len(n / 2), 2)),
      uneven_subjects = shared(function() data.frame(id = pick(n / 3), age = noise())),
      ordered_grades = shared(function() ordered(pick(12))),
      batch_dates = shared(function() data.frame(day = as.Date("2020-01-01") + pick(sample(700, 10)), noise()), 0.7),
      crossed_factors = twin_cell(
        function() data.frame(factor(pick(2)), factor(pick(5)), factor(pick(n / 10)), factor(pick(3))),
        function(z) {
          z <- data.matrix(z)
          z[, 1] * z[, 4] / 2 + sin(z[, 3]) + z[, 2] * noise() / 3
        }
      )
    ),
    if (n > 100) list(fast_sine = twin_cell(function() normal_z(n, 1), function(z) sin(10 * z[, 1]) + 0.3 * noise()))
  )
}

# Nulls that played no part in tuning the method.
held_out_cells <- function(n) {
  noise <- function() stats::rnorm(n)
  clinic <- function() {
    data.frame(
      age = round(stats::runif(n, 18, 90)), bmi = exp(3.2 + 0.2 * noise()),
      sex = sample(c("f", "m"), n, TRUE), site = sample(letters[1:4], n, TRUE, 4:1)
    )
  }
  normal <- function(d) function() normal_z(n, d)
  uniform <- function(d) function() matrix(stats::runif(n * d), n)
  list(
    biomarker = twin_cell(clinic, function(z) exp(z$age / 40 + (z$sex == "m") * z$bmi / 30 + noise() / 2)),
    likert = twin_cell(clinic, function(z) findInterval(z$age / 20 - z$bmi / 10 + noise(), -1:2)),
    detection_limit = twin_cell(clinic, function(z) pmax(log(z$bmi) * 4 + (z$site == "a") + noise(), 12.5)),
    waiting_time = twin_cell(clinic, function(z) stats::rweibull(n, 1.5, exp(-z$age / 30))),
    friedman = twin_cell(uniform(5), function(z) 10 * sin(pi * z[, 1] * z[, 2]) + 20 * (z[, 3] - 0.5)^2 + 3 * noise()),
    season = twin_cell(uniform(2), function(z) cos(6 * pi * z[, 1]) + z[, 2] + noise() / 2),
    hinge = twin_cell(uniform(3), function(z) 6 * pmax(z[, 1] + z[, 2] - 1, 0) + stats::rt(n, 4) / 2),
    methylation = twin_cell(uniform(4), function(z) stats::rbeta(n, 1 + 20 * z[, 1]^2, 1 + 8 * z[, 2])),
    ancestry = twin_cell(normal(6), function(z) stats::rbinom(n, 2, stats::plogis(z[, 1] - z[, 2] / 2 - 1))),
    outliers = twin_cell(normal(8), function(z) index_of(z) + noise() * (1 + 9 * (stats::runif(n) < 0.05)))
  )
}

# Real covariates, with their skew, ties and collinearity, and simulated responses.
real_covariate_cells <- function() {
  boston <- as.matrix(MASS::Boston[c("lstat", "rm", "crim", "dis")])
  patients <- stats::na.omit(rankdep::all_leukemia$samples[c("age", "sex")])
  list(
    boston = twin_cell(function() boston, function(z) {
      -log(z[, "lstat"]) + z[, "rm"] / 2 - log(z[, "crim"]) / 10 + stats::rnorm(nrow(z)) / sqrt(z[, "dis"]) / 2
    }),
    age_and_sex = twin_cell(function() cbind(patients$age, as.integer(patients$sex)), function(z) {
      sqrt(z[, 1]) + z[, 2] * (z[, 1] / 30)^2 / 2 + stats::rnorm(nrow(z))
    })
  )
}

# Applies `work` to `count` draws of each cell, on all cores unless MC_CORES says otherwise. A
# cell's draws depend on its name alone, so every method sees the same data.
for_each_cell <- function(cells, prefix, count, work) {
  one <- function(name) {
    codes <- utf8ToInt(paste0(prefix, "_", name))
    set.seed(sum(codes * seq_along(codes)))
    draws <- replicate(count, cells[[name]](), simplify = FALSE)
    work(draws)
  }
  on_all_cores(stats::setNames(nm = names(cells)), one)
}

on_all_cores <- function(items, work) {
  cores <- as.integer(Sys.getenv("MC_CORES", parallel::detectCores()))
  results <- parallel::mclapply(items, work, mc.cores = cores, mc.preschedule = FALSE)
  for (result in results) if (inherits(result, "try-error")) stop(result)
  simplify2array(results)
}

# The share of the testable draws that are rejected at 5%.
rejection_rate <- function(draws, method = "auto", ...) {
  p_value <- function(draw) {
    rankdep::dep_test(draw$x, draw$y, draw$z, method, threads = 1, ...)$p.value
  }
  varies <- function(draw) NROW(unique(draw$x)) > 1 && NROW(unique(draw$y)) > 1
  p_values <- suppressWarnings(vapply(Filter(varies, draws), p_value, 0), classes = "rankdep_warning")
  stopifnot(mean(is.na(p_values)) < 0.1)
  mean(p_values <= 0.05, na.rm = TRUE)
}
