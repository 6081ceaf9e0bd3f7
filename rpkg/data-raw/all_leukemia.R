# Makes data/all_leukemia.rda from Bioconductor's ALL package. Run it from rpkg/.
utils::data("ALL", package = "ALL")
expression <- t(Biobase::exprs(ALL))
sheet <- Biobase::pData(ALL)

most_variable <- sort(order(apply(expression, 2, stats::var), decreasing = TRUE)[1:2000])
samples <- data.frame(
  lineage = factor(substr(sheet$BT, 1, 1)),
  stage = sheet$BT,
  subtype = sheet$mol.biol,
  age = sheet$age,
  sex = sheet$sex,
  remission = sheet$remission,
  relapse = sheet$relapse,
  row.names = rownames(sheet)
)

# Eight decimals compress better, and keep every rank.
rounded <- round(expression[, most_variable], 8)
stopifnot(apply(rounded, 2, rank) == apply(expression[, most_variable], 2, rank))
all_leukemia <- list(expression = rounded, samples = samples)
save(all_leukemia, file = "data/all_leukemia.rda", compress = "xz", version = 2)
