test_that("cis_pairs() finds what comparing every pair finds", {
  set.seed(1)
  place <- function(n, prefix, chromosomes, longest) {
    start <- sample(300, n, replace = TRUE)
    data.frame(
      id = paste0(prefix, seq_len(n)), chr = sample(chromosomes, n, TRUE), start,
      end = start + sample(0:longest, n, TRUE)
    )
  }
  x <- place(200, "v", c("1", "2", "MT", "X"), 30)
  x$end[1:20] <- x$start[1:20] + 15 * (1:20)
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

test_that("a feature that spans a chromosome adds only its own pairs to the search", {
  # A search from the long feature on would have 800 million candidates, and be refused.
  variants <- data.frame(id = 1:4e5, chr = 1, start = 500 * 1:4e5, end = c(2e8, 500 * 2:4e5))
  genes <- data.frame(id = 1:4000, chr = 1, start = 5e4 * 1:4000)
  expect_identical(nrow(cis_pairs(variants, genes, 0)), 8000L)
})

test_that("PLINK's codes are the sex chromosomes and MT, except where they are autosomes", {
  on <- function(chr) data.frame(id = chr, chr, start = 100)
  expected <- data.frame(x = c("1", "23", "25", "24", "26"), y = c("chr1", "chrX", "chrX", "chrY", "chrM"))
  expect_identical(expect_silent(cis_pairs(on(c(1, 23:26)), on(unique(expected$y)))), expected)
  expect_identical(nrow(cis_pairs(on(unique(expected$y)), on(c(1, 23:26)))), 5L)
  expect_message(cattle <- cis_pairs(on(c(23, 29, "X")), on(c(29, "X"))), "1 feature on chromosomes that `y_pos` lacks")
  expect_identical(cattle$x, cattle$y)
})

test_that("two genome builds are an error", {
  skip_if_not_installed("GenomicRanges")
  gene <- data.frame(id = "g", chr = 1, start = 1000)
  ranges <- function(...) GenomicRanges::GRanges(c(g = "chr1:1000"), seqinfo = GenomeInfoDb::Seqinfo("chr1", ...))
  expect_refused(cis_pairs(ranges(genome = "hg19"), ranges(genome = "hg38")), "\"hg19\", \"hg38\"")
  expect_refused(cis_pairs(ranges(249250621), ranges(248956422)), "different genome builds")
  expect_refused(cis_pairs(cbind(gene, build = 37), ranges(genome = "hg38")), "different genome builds")
  builds <- function(x, y) cis_pairs(cbind(gene, NCBI_Build = x), ranges(genome = y))
  for (pair in list(c("mm10", "hg38"), c("rn6", "rn7"))) expect_refused(builds(pair[1], pair[2]), "different genome")
  for (pair in list(c("GRCh38.p13", "hg38"), c("hs37d5", "hg19"), c("BDGP6", "dm6"))) {
    expect_identical(nrow(builds(pair[1], pair[2])), 1L)
  }
})
