# pkgbuild runs this before it builds. A checkout made without symbolic links holds each link as a
# text file with its target's path, so those are replaced by copies.
links <- c(
  file.path("src", "workspace", c("Cargo.toml", "Cargo.lock", "src", "rpkg/src/rust")),
  "vignettes"
)
for (link in links[file_test("-f", links) & file.size(links) < 100]) {
  target <- file.path(dirname(link), readLines(link, warn = FALSE))
  unlink(link)
  stopifnot(file.copy(target, dirname(link), recursive = TRUE))
}
