# Screens with subjects or a censored outcome, shapes and networks, beside what users would otherwise run.
source("benches/support/timing.R")
source("slow/support/counts.R")
options(cli.progress_show_after = Inf)
set.seed(1)

all <- all_data()
day <- function(column) as.Date(all$sheet[[column]], "%m/%d/%Y")
relapse <- survival::Surv(as.numeric(day("date last seen") - day("date.cr")), all$sheet$relapse)
known <- !is.na(relapse)
cox <- function() {
  y <- relapse[known]
  control <- survival::coxph.control(iter.max = 0)
  score <- function(x) survival::coxph.fit(cbind(x), y, NULL, NULL, 0, control, NULL, "efron", NULL)$score
  apply(all$genes[known, ], 2, score)
}
race("ALL against relapse", function() dep_screen(all$genes, relapse), "`coxph.fit()`'s score test", cox)
race("The same given age and sex", function() dep_screen(all$genes, relapse, all$sheet[c("age", "sex")]))
race("The same with max-T", function() dep_screen(all$genes, relapse, adjust = "maxT"))

donors <- donor_cells()
screen <- function(y, ...) {
  function() suppressMessages(dep_screen(donors$counts, y, subject = donors$donor, features = "rows", ...))
}
arm <- donors$labels[[1]]
pseudobulk <- function() {
  sums <- edgeR::calcNormFactors(edgeR::DGEList(as.matrix(donors$counts %*% t(outer(1:40, donors$donor, "==") + 0))))
  design <- cbind(1, arm[match(1:40, donors$donor)])
  edgeR::glmQLFTest(edgeR::glmQLFit(edgeR::estimateDisp(sums, design), design))
}
race("50,000 cells in 40 donors, between donors", screen(arm), "edgeR on their sums", pseudobulk)
race("The same within donors", screen(donors$labels[[3]]))
type <- sample(10, 5e4, replace = TRUE)
markers <- function() suppressMessages(dep_markers(donors$counts, type, subject = donors$donor))
race("Markers of 10 types within them", markers)

along <- runif(200)
features <- matrix(rnorm(200 * 2e4), 200)
race("`dep_shape()`, 200 × 20,000", function() dep_shape(features, along))
race(
  "`dep_matrix()`, multiscale, 200 × 2,000", function() dep_matrix(features[, 1:2000], method = "multiscale"),
  "`cor()`, Spearman", function() cor(features[, 1:2000], method = "spearman")
)
