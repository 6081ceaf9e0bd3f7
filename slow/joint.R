# What the joint screen's shortcuts cost: rows lost to the bound, and error from sharing nulls.
source("benches/support/timing.R")
options(cli.progress_show_after = Inf)
set.seed(1)
normals <- function(columns) matrix(rnorm(169 * columns), 169)
genes <- all_data()$genes
designs <- list(
  simulated = list(x = normals(400), w = normals(400), y = rnorm(169)),
  `ALL, numeric phenotype` = list(x = genes[, 1:400], w = genes[, 2001:2400], y = genes[, "1636_g_at"]),
  `ALL, binary phenotype` = list(x = genes[, 401:800], w = genes[, 3001:3400], y = seq_len(128) > 95)
)

for (name in names(designs)) {
  design <- designs[[name]]
  run <- function(...) withr::with_seed(2, dep_screen_joint(design$x, design$w, design$y, ...))
  full <- run()
  kept <- run(max_p = 1e-3)
  wanted <- sum(full$p.value <= 1e-3)

  # Pairs that are listed, and few, each get their own null.
  depth <- -log10(full$p.value)
  rows <- unlist(lapply(split(which(full$p.type == "tail"), floor(depth[full$p.type == "tail"])), utils::head, 40))
  shared <- as.data.frame(full)[rows, ]
  own <- as.data.frame(run(pairs = shared[c("x", "w")]))
  both <- merge(shared, own, by = c("x", "w"))
  miss <- log2(both$p.value.x / both$p.value.y)
  covered <- mean(abs(miss) <= 1.96 * sqrt(both$p.error.x^2 + both$p.error.y^2))
  cat(sprintf(
    "%s: %d of %d rows kept; shared against own nulls in %d pairs: mean log2 ratio %.2f, %.0f%% within 1.96 errors\n",
    name, nrow(kept), wanted, nrow(both), mean(miss), 100 * covered
  ))
  stopifnot(nrow(kept) >= 0.999 * wanted, covered >= 0.9)
}
