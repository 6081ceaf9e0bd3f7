# The strings that `code` draws, read back from an uncompressed PDF.
drawn_text <- function(code) {
  file <- withr::local_tempfile(fileext = ".pdf")
  withr::with_pdf(file, code, compress = FALSE, useKerning = FALSE)
  lines <- grep(") Tj$", readLines(file, warn = FALSE), value = TRUE, useBytes = TRUE)
  gsub("\\\\(.)", "\\1", sub("^.* Tm \\((.*)\\) Tj$", "\\1", lines))
}

expect_drawn <- function(code, strings) {
  testthat::expect_identical(setdiff(strings, drawn_text(code)), character())
}
