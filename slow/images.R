# Representations shared by the left and right halves of Fashion-MNIST images: the experiment of the
# RDC slides, which used MNIST. Everything is chosen on the training images, and scored on the test images.
library(rankdep)
options(rankdep.threads = 1)
folder <- Sys.getenv("FASHION_MNIST", "/usr/share/datasets/fashion-mnist")
components <- 50

read_halves <- function(name) {
  source <- gzfile(file.path(folder, paste0(name, "-images-idx3-ubyte.gz")), "rb")
  on.exit(close(source))
  header <- readBin(source, "integer", 4, endian = "big")
  pixels <- matrix(readBin(source, "raw", prod(header[-1])), ncol = header[2])
  is_left <- rep(rep(c(TRUE, FALSE), each = 14), 28)
  lapply(list(x = is_left, y = !is_left), function(half) `storage.mode<-`(t(pixels[half, ]), "double"))
}

summed_correlation <- function(scores) sum(diag(cor(scores$x, scores$y)))

held_out <- function(fit, images) summed_correlation(predict(fit, x = images$x, y = images$y))

timed_fit <- function(images, k, s) {
  set.seed(1)
  time <- system.time(fit <- rdc_fit(images$x, images$y, ncomp = components, k = k, s = s))
  structure(fit, seconds = sum(time[c("user.self", "sys.self")]))
}

peak_memory <- function() {
  status <- if (file.exists("/proc/self/status")) readLines("/proc/self/status")
  as.numeric(c(gsub("\\D", "", grep("^VmHWM", status, value = TRUE)), NA)[1]) * 1024 / 1e9
}

linear_cca <- function(train, test) {
  whiteners <- lapply(train, function(half) backsolve(chol(cov(half)), diag(ncol(half))))
  pairs <- svd(t(whiteners$x) %*% cov(train$x, train$y) %*% whiteners$y, components, components)
  summed_correlation(list(x = test$x %*% (whiteners$x %*% pairs$u), y = test$y %*% (whiteners$y %*% pairs$v)))
}

train <- read_halves("train")
invisible(gc())
seconds <- attr(timed_fit(train, 1000, 30), "seconds")
cat(sprintf("n = 60,000, k = 1,000: %.1f s of CPU; peak memory of this process %.2f GB\n", seconds, peak_memory()))

validation <- lapply(train, function(half) half[50001:60000, ])
rest <- lapply(train, function(half) half[1:50000, ])
scales <- c(10, 20, 30, 45, 60)
validated <- vapply(scales, function(s) held_out(timed_fit(rest, 1000, s), validation), 0)
cat(sprintf("s = %2d: %.2f on the last 10,000 training images\n", scales, validated), sep = "")
s <- scales[which.max(validated)]
rm(rest, validation)

test <- read_halves("t10k")
linear <- linear_cca(train, test)
cat(sprintf("linear CCA: %.2f of %d on the test images\n", linear, components))
for (case in list(c(k = 1000, least_gain = 0.12), c(k = 4000, least_gain = 0.2))) {
  fit <- timed_fit(train, case[["k"]], s)
  score <- held_out(fit, test)
  gain <- score / linear - 1
  cat(sprintf("k = %d, s = %d: %.2f (%+.1f%%), %.1f s\n", case[["k"]], s, score, 100 * gain, attr(fit, "seconds")))
  stopifnot(gain >= case[["least_gain"]])
}
