# Size, far tails and power against a censored outcome. SEED picks the draws, and PARTS the tables.
library(rankdep)
library(survival)
options(cli.progress_show_after = Inf)
set.seed(as.integer(Sys.getenv("SEED", 1)))
parts <- strsplit(Sys.getenv("PARTS", "size,tails,followed,maxT,power"), ",")[[1]]

censored <- function(death, last_seen) Surv(pmin(death, last_seen), death <= last_seen)
normals <- function(n, features) matrix(rnorm(n * features), n)
screen <- function(study, ...) suppressWarnings(dep_screen(study$x, study$y, study$z, ..., depth = FALSE))

# Each law gives a study with so many features, none of which acts on the hazard.
plain <- function(n, rate = 0.5, values = normals) {
  function(features) list(x = values(n, features), y = censored(rexp(n), rexp(n, rate)))
}
genotypes <- function(share) function(n, features) matrix(rbinom(n * features, 2, share) + 0, n)
followed <- function(n) {
  function(features) {
    cause <- rnorm(n)
    list(x = cause + 0.6 * normals(n, features), y = censored(rexp(n), rexp(n, exp(1.5 * cause))))
  }
}
given <- function(n, columns, rate = 0.5, curve = identity, values = normals) {
  function(features) {
    z <- normals(n, columns)
    risk <- rowSums(curve(z)) / sqrt(columns)
    x <- if (identical(values, normals)) risk + normals(n, features) else values(plogis(risk - 1))(n, features)
    list(x = x, y = censored(rexp(n, exp(risk - mean(risk))), rexp(n, rate * exp(0.5 * z[, 1]))), z = z)
  }
}
in_strata <- function(n, strata) {
  function(features) {
    z <- gl(strata, n / strata)
    risk <- rnorm(strata)[z]
    list(x = risk + normals(n, features), y = censored(rexp(n, exp(risk)), rexp(n, 0.5)), z = z)
  }
}
laws <- list(
  `n = 30` = plain(30), `n = 100` = plain(100), `n = 400` = plain(400),
  `censoring follows the feature` = followed(200),
  `drift with the date of entry` = function(features) {
    entry <- runif(200, 0, 8)
    list(x = normals(200, features) + 0.35 * entry, y = censored(rexp(200, 1 / 8), 8.5 - entry))
  },
  `five tied times` = function(features) {
    list(x = normals(150, features), y = censored(pmin(ceiling(2 * rexp(150)), 5), sample(6, 150, TRUE)))
  },
  `90% censored, n = 100` = plain(100, 9), `90% censored, n = 300` = plain(300, 9),
  `common variants` = plain(100, values = genotypes(0.3)), `rare variants` = plain(200, values = genotypes(0.02)),
  `rare variants, 90% censored` = plain(300, 9, genotypes(0.03)),
  `5 strata` = in_strata(100, 5), `50 pairs` = in_strata(100, 50),
  `2 covariates` = given(100, 2), `10 covariates` = given(100, 10), `3 covariates, 90% censored` = given(300, 3, 12),
  `a curve in a covariate` = given(200, 1, curve = function(z) z^2 / 2),
  `variants follow covariates` = given(150, 2, values = genotypes)
)

# The share of null p-values up to each level, over the level.
rates <- function(law, runs, features, levels) {
  counts <- replicate(runs, colSums(outer(screen(law(features))$p.value, c(1, levels), "<="), na.rm = TRUE))
  stats::setNames(rowSums(counts)[-1] / sum(counts[1, ]) / levels, levels)
}
if ("size" %in% parts) {
  sizes <- t(sapply(laws, rates, 100, as.integer(Sys.getenv("FEATURES", 400)), c(0.05, 0.01, 1e-3, 1e-4)))
  print(round(sizes, 2))
}
if ("tails" %in% parts) {
  tails <- t(sapply(laws[c(2, 6, 8, 10, 12, 14)], rates, 100, 2e4, 10^-(3:6)))
  print(round(rbind(tails, all = colMeans(tails)), 2))
}

if ("followed" %in% parts) {
  # These features share their cause, so they err together, and only many studies show their rate.
  followed_tails <- rates(followed(200), 2e4, 50, 10^-(2:5))
  print(round(followed_tails, 2))
  stopifnot(followed_tails[1:3] <= 1.3)
}

if ("maxT" %in% parts) {
  close <- function(features) {
    cause <- rnorm(80)
    list(x = cause + normals(80, features) / 4, y = censored(rexp(80), rexp(80, exp(2.5 * cause))))
  }
  errs <- function(law) min(screen(law(25), adjust = "maxT", B = 199, threads = 1)$adj.p.value, na.rm = TRUE) <= 0.05
  families <- c(laws[c(2, 4, 7, 14)], `censoring follows closely` = close)
  print(cbind(`family-wise error` = vapply(families, function(law) mean(replicate(1000, errs(law))), 0)))
}

if ("power" %in% parts) {
  # Death times from x.
  effects <- list(
    proportional = function(x) rexp(length(x), exp(3.3 * x / sqrt(length(x)))),
    `U shape` = function(x) rexp(length(x), exp(3.3 * x^2 / sqrt(length(x)))),
    crossing = function(x) rweibull(length(x), exp(3.3 * x / sqrt(length(x)))) / 1.1
  )
  power <- function(effect, n, rate, values = rnorm) {
    rowMeans(replicate(1000, {
      x <- values(n)
      y <- censored(effect(x * sqrt((1 + rate) / 1.5)), rexp(n, rate))
      score <- coxph.fit(cbind(x), y, NULL, NULL, 0, coxph.control(iter.max = 0), NULL, "efron", NULL)$score
      c(rankdep = dep_test(x, y, threads = 1)$p.value, cox = pchisq(score, 1, lower.tail = FALSE)) <= 0.05
    }))
  }
  two_groups <- function(n) 2 * rbinom(n, 1, 0.5) - 1
  powers <- rbind(
    t(sapply(effects, power, 200, 0.5)),
    `proportional, n = 60` = power(effects[[1]], 60, 0.5), `proportional, 90% censored` = power(effects[[1]], 400, 9),
    `proportional, two groups` = power(effects[[1]], 200, 0.5, two_groups)
  )
  print(round(cbind(powers, ratio = powers[, 1] / powers[, 2]), 2))
}
stopifnot(if (exists("sizes")) sizes[, 1] <= 1.3 else TRUE, if (exists("tails")) colMeans(tails) <= 1.3 else TRUE)
