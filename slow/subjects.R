# Size and power with several samples a subject, at the 5% level. SEED picks the draws, and PARTS the tables.
library(rankdep)
options(cli.progress_show_after = Inf)
source("slow/support/counts.R")
set.seed(as.integer(Sys.getenv("SEED", 1)))
parts <- strsplit(Sys.getenv("PARTS", "size,power,real,cells"), ",")[[1]]
subject_counts <- c(8, 12, 24, 100, 500)

p_values <- function(x, y, subject, ...) {
  screen <- suppressWarnings(suppressMessages(dep_screen(x, y, subject = subject, ...)))
  screen$p.value[!is.na(screen$p.value)]
}
normals <- function(rows, features) matrix(rnorm(rows * features), rows)

# Each law gives a study of `m` subjects with so many features, in which y shifts the mean by `effect`.
nested <- function(sizes, apart = 1, share = 0.5, noise = normals, z = NULL) {
  function(m, features, effect) {
    group <- sample(seq_len(m) <= max(3, share * m))
    subject <- rep(seq_len(m), sizes(group))
    n <- length(subject)
    z <- if (!is.null(z)) z(group, subject)
    x <- apart * normals(m, features)[subject, ] + noise(n, features) + effect * group[subject]
    list(x = x + if (is.null(z)) 0 else as.numeric(z), y = group[subject], subject = subject, z = z)
  }
}
visits <- function(times, slopes = 1, noise = normals, z = NULL) {
  function(m, features, effect) {
    y <- lapply(seq_len(m), function(own) times())
    subject <- rep(seq_len(m), lengths(y))
    y <- unlist(y)
    z <- if (!is.null(z)) z(y)
    own <- (effect + slopes * normals(m, features))[subject, ] * y / sd(y)
    x <- 2 * normals(m, features)[subject, ] + own + noise(length(y), features)
    list(x = x + if (is.null(z)) 0 else z, y = y, subject = subject, z = z)
  }
}
equal <- function(group) rep(6, length(group))
unequal <- function(group) ceiling(exp(rnorm(length(group), 1.5, 1.2)))
by_group <- function(few, many) function(group) 1 + rpois(length(group), ifelse(group, few, many))
skewed <- function(rows, features) matrix(rexp(rows * features), rows)
sparse <- function(rows, features) matrix(rpois(rows * features, 0.05), rows)
laws <- list(
  `between: equal numbers` = nested(equal),
  `very unequal numbers` = nested(unequal, 0.4),
  `numbers follow the group` = nested(by_group(1, 30), 0.3),
  `the same, subjects alike` = nested(by_group(1, 30), 0),
  `the same, the few a quarter` = nested(by_group(1, 30), 0.2, 0.25),
  `the same, the many a quarter` = nested(by_group(30, 1), 0.2, 0.25),
  `the same, skewed` = nested(by_group(1, 30), 0.1, noise = skewed),
  `the same, sparse` = nested(by_group(5, 60), 0, noise = sparse),
  `a subject's age` = nested(unequal, z = function(group, subject) (rnorm(length(group)) + group)[subject]),
  `age at each visit` = nested(unequal, z = function(group, subject) {
    (rnorm(length(group)) + group)[subject] + rnorm(length(subject), sd = 0.3)
  }),
  `within: pairs` = visits(function() 0:1),
  `five visits` = visits(function() 0:4, 0),
  `own slopes` = visits(function() 0:4),
  `own slopes, uneven visits` = visits(function() c(0, rexp(1 + rpois(1, 5))), 2),
  `own slopes, very unequal numbers` = visits(function() runif(1 + unequal(1)), 0.5),
  `own effects of a rare state` = visits(function() c(0, 1, rbinom(18, 1, 0.15)), noise = skewed),
  `sparse, a rare state` = visits(function() c(0, 1, rbinom(38, 1, 0.05)), 0, function(...) 1e3 * sparse(...)),
  `own slopes, a covariate` = visits(function() 0:5, z = function(y) 0.3 * y + rnorm(length(y)))
)

if ("size" %in% parts) {
  size <- function(law, m) {
    draw <- function(run) with(law(m, 200, 0), p_values(x, y, subject, z = z, depth = FALSE))
    mean(unlist(lapply(seq_len(if (m >= 100) 10 else 30), draw)) <= 0.05)
  }
  sizes <- sapply(stats::setNames(nm = subject_counts), function(m) vapply(laws, size, 0, m))
  print(round(sizes, 3))
}

# A t test on the subjects' means, or on their own slopes.
pseudobulk <- function(study) {
  subject <- study$subject
  mean_of <- function(values) rowsum(values, subject) / tabulate(subject)
  y <- study$y - mean_of(as.numeric(study$y))[subject]
  fit <- if (all(y == 0)) {
    limma::lmFit(t(mean_of(study$x)), cbind(mean_of(as.numeric(study$y)), 1, if (length(study$z)) mean_of(study$z)))
  } else {
    limma::lmFit(t(rowsum(study$x * y, subject) / drop(rowsum(y^2, subject))))
  }
  2 * pt(-abs(fit$coefficients[, 1] / fit$stdev.unscaled[, 1] / fit$sigma), fit$df.residual)
}

if ("power" %in% parts) {
  share <- function(law, m) {
    # The effect at which the rival finds about two in three.
    rival <- function(effect) mean(replicate(4, pseudobulk(law(m, 100, effect))) <= 0.05)
    effects <- 2^seq(-1, 4, 0.5) / sqrt(m)
    effect <- effects[which.min(abs(vapply(effects, rival, 0) - 0.67))]
    found <- replicate(10, {
      study <- law(m, 200, effect)
      c(sum(with(study, p_values(x, y, subject, z = z, depth = FALSE)) <= 0.05), sum(pseudobulk(study) <= 0.05))
    })
    sum(found[1, ]) / sum(found[2, ])
  }
  shifts <- laws[c(1:4, 9, 11:15)]
  shares <- sapply(stats::setNames(nm = subject_counts[1:4]), function(m) vapply(shifts, share, 0, m))
  cat("\nPower as a share of a t test's on the subjects' means or slopes\n")
  print(round(shares, 2))
  spread <- function(study) with(study, p_values(x + normals(length(y), 500) * 2 * y, y, subject)) <= 0.05
  studies <- list(nested(function(group) rep(20, 24), 0.5), visits(function() rep(0:1, 10), 0.3))
  found <- vapply(studies, function(law) mean(spread(law(24, 500, 0))), 0)
  cat("A wider spread alone, 24 subjects, between and within:", found, "\n")
}

if ("real" %in% parts) {
  # Liver tests at 1,945 visits of 312 patients. Those who die early have few.
  visit <- survival::pbcseq
  tests <- visit[c("bili", "chol", "albumin", "alk.phos", "ast", "platelet", "protime")]
  relabelled <- function(m) {
    rows <- visit$id %in% sample(312, m)
    patient <- match(visit$id[rows], unique(visit$id[rows]))
    x <- tests[rows, ]
    arm <- sample(rep(0:1, m / 2))[patient]
    reversed <- sample(c(-1, 1), m, TRUE)[patient] * visit$day[rows]
    # Reversing time keeps a common curve, and mirroring the tests keeps a common change in spread.
    mirrored <- x * sample(c(-1, 1), m, TRUE)[patient]
    rejected <- function(...) mean(p_values(..., depth = FALSE, B = 999, p_min = 1e-3) <= 0.05)
    c(
      between = rejected(x, arm, patient), within = rejected(mirrored, reversed, patient),
      ignored = rejected(x, arm, NULL)
    )
  }
  real <- sapply(c(`12` = 12, `40` = 40, `312` = 312), \(m) rowMeans(replicate(200, relabelled(m)), na.rm = TRUE))
  cat("\npbcseq with arms, and the directions of time and of the tests, drawn at random\n")
  print(round(real, 3))
}

if ("cells" %in% parts) {
  donors <- donor_cells()
  rates <- function(p) c(`0.05` = mean(p <= 0.05), `0.001` = mean(p <= 0.001))
  cells <- sapply(donors$labels, function(y) rates(p_values(donors$counts, y, donors$donor, features = "rows")))
  cat("\n50,000 cells in 40 donors\n")
  print(round(cells, 4))
}
stopifnot(unlist(mget(c("sizes", "cells"), ifnotfound = 0, inherits = TRUE)) <= 0.065)
stopifnot(!exists("real") || all(real[1:2, ] <= 0.065))
