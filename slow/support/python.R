# A Python that can import `module`. It is set up under target/ from `requirements`, unless RANKDEP_PYTHON names one.
python_with <- function(module, requirements) {
  # R's own library path can hand Python the wrong shared libraries.
  Sys.unsetenv("LD_LIBRARY_PATH")
  folder <- file.path("target", module)
  python <- Sys.getenv("RANKDEP_PYTHON", file.path(folder, "bin", "python"))
  has_module <- function() {
    file.exists(python) && system2(python, c("-c", shQuote(paste("import", module))), FALSE, FALSE) == 0
  }
  if (!nzchar(Sys.getenv("RANKDEP_PYTHON")) && !has_module()) {
    system2("python3", c("-m", "venv", folder))
    system2(python, c("-m", "pip", "install", "--quiet", shQuote(requirements)))
  }
  if (!has_module()) {
    stop("Install python3 with its venv module, or set RANKDEP_PYTHON to a Python that has ", module, ".")
  }
  python
}
