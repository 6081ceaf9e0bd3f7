# Splitting against enumeration, on random tables with rare rows and columns. Their tails have separate
# modes: a broad trend, and a few rare values that meet.
library(rankdep)
options(cli.progress_show_after = Inf)
set.seed(as.integer(Sys.getenv("SEED", "11")))

random_table <- function() {
  n <- sample(c(60, 150, 400, 1000), 1)
  rare <- function(levels, most) sort(ceiling(exp(runif(levels, 0, log(most)))), decreasing = TRUE)
  rows <- rare(sample(1:3, 1), 25)
  columns <- c(round(n * runif(sample(0:2, 1), 0.05, 0.25)), rare(sample(1:3, 1), 10))
  if (max(sum(rows), sum(columns)) > 0.8 * n) {
    return(random_table())
  }
  spread <- function(counts) rep(seq_len(length(counts) + 1), c(n - sum(counts), counts))
  x <- spread(rows)
  # The signal lies in the rarest row, in the others, or in both.
  pull <- c(0, runif(length(rows), 0, 4) * rbinom(length(rows), 1, 0.7))[x]
  list(x = x, y = spread(columns)[rank(pull + rnorm(n))])
}

runs <- NULL
while (NROW(runs) < 400) {
  case <- random_table()
  method <- sample(c("multiscale", "multiscale", "chs"), 1)
  quick <- dep_test(case$x, case$y, method = method)
  if (quick$p.type != "tail") next
  exact <- dep_screen(cbind(case$x), case$y, method = method, B = 2e6)
  if (exact$p.type != "exact") next
  miss <- log2(quick$p.value / exact$p.value)
  runs <- rbind(runs, data.frame(method, p = exact$p.value, miss, error = quick$p.error))
}
runs$close <- abs(runs$miss) <= 1
runs$covered <- abs(runs$miss) <= 1.96 * runs$error
runs$depth <- cut(runs$p, c(0, 1e-15, 1e-10, 1e-6, 1))
print(aggregate(cbind(miss, error, close, covered) ~ depth, runs, mean), digits = 2)
print(c(close = mean(runs$close), covered = mean(runs$covered), worst = range(runs$miss)), digits = 2)
stopifnot(mean(runs$close) >= 0.9, mean(runs$covered) >= 0.9)
