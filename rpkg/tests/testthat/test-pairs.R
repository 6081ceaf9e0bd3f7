test_that("listed pairs are rows of the full screen, by name or by index", {
  genes <- all_leukemia$expression[, 1:8]
  full <- seeded(dep_screen(genes[, 1:4], genes[, 5:8], method = "rdc"))
  by_name <- seeded(
    dep_screen(genes[, 1:4], genes[, 5:8], method = "rdc", pairs = data.frame(full$x, full$y)[c(9, 2), ])
  )
  expect_identical(by_name$statistic, full$statistic[c(2, 9)])
  expect_equal(by_name$adj.p.value, p.adjust(by_name$p.value, "BH"))
  expect_identical(dep_screen(genes, pairs = cbind(7, 2))$x, colnames(genes)[7])
  expect_error(dep_screen(genes, pairs = cbind(1, 9)), "not among the 8 features")
})

test_that("whole numbers that are other features' names are ambiguous", {
  genes <- `colnames<-`(all_leukemia$expression[, 1:4], c(4, 7157, 3, 1))
  expect_refused(dep_screen(genes, pairs = data.frame(4L, 3L)), "Which is meant?")
  expect_refused(dep_screen_joint(genes, genes, genes[, 2], pairs = cbind(3, 1)), "Which is meant?")
  expect_identical(dep_screen(genes, pairs = data.frame("4", "1"))$x, "4")
  expect_identical(dep_screen(genes, pairs = data.frame(7157L, 3L))$x, "7157")
})
