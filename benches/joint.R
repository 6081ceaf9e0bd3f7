# The joint screen on simulated pairs: 4 million of them, or 97,057,278 with the argument "full".
source("benches/support/timing.R")
options(cli.progress_show_after = Inf)
set.seed(1)
sizes <- if ("full" %in% commandArgs(TRUE)) c(6966, 13933) else c(2000, 2000)
n <- 169
y <- rnorm(n)
x <- matrix(rnorm(n * sizes[1]), n)
w <- matrix(rnorm(n * sizes[2]), n)
# Each planted pair's product follows y, and either member alone says nothing about it.
planted <- 1:20
w[, planted] <- sign(x[, planted]) * abs(w[, planted]) * sign(y + rnorm(n * 20, sd = 0.2))

seconds <- system.time(screen <- dep_screen_joint(x, w, y, max_p = 1e-6))[["elapsed"]]
label <- paste("Joint screen,", format(prod(sizes), big.mark = ",", scientific = FALSE), "pairs,")
report(paste(label, "`max_p = 1e-6`"), seconds)
cat(sum(screen$x == screen$w & screen$x %in% planted), "of 20 planted pairs among", nrow(screen), "rows\n")

x[, 101:200] <- y + rnorm(n * 100, sd = 0.7)
seconds <- system.time(dep_screen_joint(x, w, y, top = 1e5))[["elapsed"]]
report(paste(label, "100 strong genes, `top = 1e5`"), seconds)
cat("Peak memory:", peak_gigabytes(), "GB\n")
