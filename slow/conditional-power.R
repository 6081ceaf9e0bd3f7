# Power and size on the suite at n = 200, beside KCI and RCIT on the same 200 draws a cell.
source("slow/support/conditional-laws.R")
source("slow/support/conditional-rivals.R")

python <- rival_python()
compare <- function(draws) c(rankdep = rejection_rate(draws), run_rivals(draws, python)["rejected", ])
by_law <- function(rates) round(rowsum(rates, sub("_d.$", "", rownames(rates)), reorder = FALSE) / 3, 3)

power <- t(for_each_cell(suite_cells(alternative_laws, 200, 0.7), "alt200", 200, compare))
cat("\nPower at 5%, averaged over 1, 3 and 5 columns of z\n")
print(rbind(by_law(power), mean = round(colMeans(power), 3)))

size <- t(for_each_cell(suite_cells(null_laws, 200, 0), "null200", 200, compare))
cat("\nSize\n")
print(rbind(by_law(size), mean = round(colMeans(size), 3), `worst cell` = apply(size, 2, max)))

# Each bound on size is 5% and three standard errors: of the mean, and of the worst of the cells.
most_in_a_cell <- qbinom(1 - pnorm(-3) / nrow(size), 200, 0.05) / 200
stopifnot(
  mean(power[, "rankdep"]) >= 0.85,
  mean(size[, "rankdep"]) <= 0.05 + 3 * sqrt(0.05 * 0.95 / 200 / nrow(size)),
  size[, "rankdep"] <= most_in_a_cell
)
