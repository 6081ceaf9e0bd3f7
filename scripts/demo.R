library(rankdep)

set.seed(1)
hits <- dep_screen(all_leukemia$expression, all_leukemia$samples$lineage)
cat("Which of 2,000 probes differ between B- and T-cell leukaemia?\n\n")
print(as.data.frame(hits)[1:10, c("x", "estimate", "p.value", "p.type", "adj.p.value")], digits = 3)
cat("\n", sum(hits$adj.p.value <= 0.05), " probes at a false discovery rate of 5%.\n", sep = "")
