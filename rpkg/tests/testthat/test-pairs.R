test_that("cis_pairs() finds what comparing every pair finds", {
  set.seed(1)
  place <- function(n, prefix, chromosomes, longest) {
    start <- sample(300, n, replace = TRUE)
    data.frame(
      id = paste0(prefix, seq_len(n)), chr = sample(chromosomes, n, TRUE), start,
      end = start + sample(0:longest, n, TRUE)
    )
  }
  x <- place(200, "v", c("1", "2", "MT"), 30)
  y <- place(40, "g", c("chr1", "chr2", "chrM", "chrX"), 60)
  all <- expand.grid(i = 1:200, j = 1:40)
  gap <- pmax(x$start[all$i] - y$end[all$j], y$start[all$j] - x$end[all$i])
  near <- all[gap <= 10 & x$chr[all$i] == c(chr1 = "1", chr2 = "2", chrM = "MT", chrX = "X")[y$chr[all$j]], ]
  found <- cis_pairs(x, y, window = 10)
  expect_identical(sort(paste(found$x, found$y)), sort(paste(x$id[near$i], y$id[near$j])))

  skip_if_not_installed("GenomicRanges")
  ranges <- GenomicRanges::GRanges(setNames(paste0(y$chr, ":", y$start, "-", y$end), y$id))
  expect_identical(cis_pairs(x, ranges, window = 10), found)
})

test_that("cis_pairs() names what is wrong", {
  gene <- data.frame(id = "g", chr = 1, start = 1000)
  expect_error(cis_pairs(gene, transform(gene, chr = 2)), "No pairs", class = "rankdep_error_input")
  expect_error(cis_pairs(gene[-2], gene), "`x_pos` has no column `chr`")
  expect_error(cis_pairs(gene, transform(gene, start = "1,000")), "must hold numbers")
  expect_message(cis_pairs(rbind(gene, data.frame(id = "lost", chr = NA, start = NA)), gene), "\"lost\"")
})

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
