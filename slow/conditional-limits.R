# Nulls with a shared pattern that is hard to fit: a fast cycle, or a slope for each subject.
source("slow/support/conditional-laws.R")

oscillation <- function(n, frequency) {
  function() {
    z <- rnorm(n)
    noisy <- function() sin(frequency * z) + 0.3 * rnorm(n)
    list(x = noisy(), y = noisy(), z = z)
  }
}

# Five visits for each subject. x and y share the subject's level, and its slope in time.
subjects <- function(count, slope_sd) {
  function() {
    subject <- rep(seq_len(count), 5)
    time <- rnorm(5 * count)
    trend <- rnorm(count)[subject] + rnorm(count, 1, slope_sd)[subject] * time
    noisy <- function() trend + rnorm(5 * count) / 2
    list(x = noisy(), y = noisy(), z = data.frame(subject = factor(paste0("s", subject)), time))
  }
}

cells <- list(
  `sin 4z, n = 200` = oscillation(200, 4),
  `sin 10z, n = 200` = oscillation(200, 10),
  `40 subjects, own slopes` = subjects(40, 0.5),
  `200 subjects, one slope` = subjects(200, 0),
  `200 subjects, own slopes` = subjects(200, 0.5),
  `500 subjects, own slopes` = subjects(500, 0.5)
)
sizes <- for_each_cell(cells, "limit", 300, function(draws) suppressMessages(rejection_rate(draws)))
print(cbind(size = round(sizes, 3)))
stopifnot(sizes <= qbinom(0.999, 300, 0.055) / 300)
