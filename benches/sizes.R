# Each function's time and peak memory at a usual size and at ten times that. JOBS is a pattern that picks some.
source("benches/support/timing.R")

# Each makes its data, with `size` for the dimension that grows, and returns the call to be timed.
jobs <- alist(
  "One test given 3 covariates, **10⁵** samples" = {
    z <- normals(1e5 * size, 3)
    x <- z[, 1] + normals(1e5 * size, 2)
    function() dep_test(x[, 1], x[, 2], z)
  },
  "A screen of 200 samples × **20,000** features" = {
    x <- normals(200, 2e4 * size)
    function() dep_screen(x, rnorm(200))
  },
  "**2,000** × 2,000, given 10 covariates" = {
    x <- normals(2000 * size, 2000)
    function() dep_screen(x, rnorm(nrow(x)), normals(nrow(x), 10))
  },
  "**8 million** pairs in 200 samples, `top = 1e4`" = {
    count <- round(4000 * sqrt(size))
    x <- normals(200, count) + outer(rnorm(200), rnorm(count, sd = 0.5))
    function() dep_screen(x, top = 1e4)
  },
  "Max-T, 200 × **2,000**" = {
    x <- normals(200, 2000 * size)
    function() dep_screen(x, rep(0:1, 100), adjust = "maxT")
  },
  "Survival, **500** × 2,000" = {
    x <- normals(500 * size, 2000)
    y <- survival::Surv(rexp(nrow(x)), runif(nrow(x)) < 0.6)
    function() dep_screen(x, y)
  },
  "Within **100** subjects of 4 visits, 2,000 features" = {
    x <- normals(400 * size, 2000)
    function() dep_screen(x, rep(1:4, 100 * size), subject = gl(100 * size, 4))
  },
  "Between **100** such subjects" = {
    x <- normals(400 * size, 2000)
    function() dep_screen(x, rep(rnorm(100 * size), each = 4), subject = gl(100 * size, 4))
  },
  "Markers of **20** groups, 10,000 cells × 2,000 genes" = {
    x <- Matrix::rsparsematrix(1e4, 2000, 0.1, rand.x = function(count) rpois(count, 1) + 1)
    function() dep_markers(x, sample(20 * size, 1e4, TRUE))
  },
  "`dep_shape()`, 200 × **20,000**" = {
    x <- normals(200, 2e4 * size)
    function() dep_shape(x, runif(200))
  },
  "`dep_matrix()`, multiscale, **500,000** pairs in 200 samples" = {
    x <- normals(200, round(1000 * sqrt(size)))
    function() dep_matrix(x, method = "multiscale")
  },
  "`dep_cis()`, **500** people, 5,000 variants, 50 genes" = {
    people <- 500 * size
    x <- matrix(rbinom(people * 5000, 2, 0.3), people, dimnames = list(NULL, paste0("v", 1:5000)))
    genes <- `colnames<-`(normals(people, 50), paste0("g", 1:50))
    at <- function(names) data.frame(id = names, chr = 1, start = round(seq(1, 1e7, length.out = length(names))))
    function() dep_cis(x, genes, at(colnames(genes)), variants = at(colnames(x)))
  },
  "A joint screen of **400,000** pairs in 200 samples, `max_p = 1e-5`" = {
    x <- normals(200, 400 * size)
    function() dep_screen_joint(x, normals(200, 1000), rnorm(200), max_p = 1e-5)
  },
  "`dep_select()`, 3 of 200 × **2,000**" = {
    x <- normals(200, 2000 * size)
    function() dep_select(x, x[, 1]^2 + x[, 2], 3)
  },
  "`rdc_fit()`, **10⁵** × 5" = {
    x <- normals(1e5 * size, 5)
    function() rdc_fit(x, x[, 1]^2 + rnorm(nrow(x)))
  }
)

# In a fresh process, so that the peak is the job's own, with R and the data.
measure <- function(job, size) {
  callr::r(args = list(job, size, peak_gigabytes), function(job, size, peak_gigabytes) {
    library(rankdep)
    set.seed(1)
    call <- eval(job, list(size = size, normals = function(n, columns) matrix(stats::rnorm(n * columns), n)))
    c(system.time(call())[["elapsed"]], peak_gigabytes())
  })
}
for (name in grep(Sys.getenv("JOBS"), names(jobs), value = TRUE)) {
  found <- vapply(c(1, 10), measure, numeric(2), job = jobs[[name]])
  cat("|", name, "|", paste0(duration(found[1, ]), ", ", found[2, ], " GB", collapse = " | "), "|\n")
}
