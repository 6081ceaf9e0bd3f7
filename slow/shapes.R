# How often `dep_shape()` gives the right name, and how often it rejects monotone relations. SEED picks the draws.
library(rankdep)
set.seed(as.integer(Sys.getenv("SEED", 1)))

# Each law gives a feature from `t` in [0, 1] and standard normal noise.
named <- list(
  increasing = list(
    line = function(t, e) 2 * t + 0.5 * e, step = function(t, e) (t > 0.5) + 0.5 * e,
    hinge = function(t, e) 4 * pmax(t - 0.6, 0) + 0.5 * e, saturating = function(t, e) 3 * t^0.25 + 0.4 * e
  ),
  decreasing = list(counts = function(t, e) rpois(length(e), exp(1 - 3 * t))),
  peak = list(
    bump = function(t, e) 0.5 * dnorm(t, 0.5, 0.1) + 0.5 * e, `off centre` = function(t, e) -10 * (t - 0.35)^2 + 0.4 * e
  ),
  valley = list(U = function(t, e) 6 * (t - 0.5)^2 + 0.5 * e, V = function(t, e) 4 * abs(t - 0.6) + 0.5 * e),
  wave = list(
    `one cycle` = function(t, e) sin(2 * pi * t) + 0.4 * e, `two cycles` = function(t, e) sin(4 * pi * t) + 0.5 * e,
    `four cycles` = function(t, e) sin(8 * pi * t) + 0.5 * e
  ),
  spread = list(fan = function(t, e) (0.3 + 2 * t) * e, `bow tie` = function(t, e) (0.1 + abs(t - 0.5)) * e),
  none = list(noise = function(t, e) e, `tied noise` = function(t, e) pmax(0, round(e)))
)
monotone <- list(
  noise = function(t, e) e, `weak line` = function(t, e) 0.3 * t + e, `exact step` = function(t, e) 9 * (t > 0.5) + e,
  `late step` = function(t, e) 9 * (t > 0.9) + e, `late hinge` = function(t, e) 50 * pmax(t - 0.8, 0) + e,
  `rounded step` = function(t, e) round(3 * (t > 0.2) + e), `rising fan` = function(t, e) t + (0.05 + 3 * t) * e,
  `skewed, rising fan` = function(t, e) (0.1 + t) * exp(e),
  `sparse step` = function(t, e) pmax(0, e - 2 + 2 * (t > 0.8))
)

describe <- function(law, t, ...) dep_shape(matrix(law(t, rnorm(400 * length(t))), length(t)), t, ..., depth = FALSE)
over_designs <- function(measure, design = function() runif(200)) mean(replicate(5, measure(design())))
right <- unlist(Map(function(laws, name) {
  vapply(laws, function(law) over_designs(function(t) mean(describe(law, t)$shape == name)), 0)
}, named, names(named)))
print(cbind(`right name` = round(right, 3)))

rejected <- function(law, design) {
  over_designs(function(t) mean(describe(law, t)$p.monotone <= 0.05, na.rm = TRUE), design)
}
designs <- list(
  `n = 200` = function() runif(200), `n = 40` = function() runif(40), `n = 2000` = function() runif(2000),
  `five doses` = function() sample(0:4, 200, TRUE, 5:1) / 4
)
sizes <- sapply(designs, function(design) vapply(monotone, rejected, 0, design))
print(round(sizes, 3))
power <- vapply(c(named$valley, named$peak), rejected, 0, designs[[1]])
print(round(power, 3))

t <- runif(200)
z <- t + rnorm(200, sd = 0.2)
covaried <- list(
  step = function(t, e) 3 * (t > 0.5) - 5 * z + e, skewed = function(t, e) exp(4 * z - 2 * t + 0.3 * e),
  curved = function(t, e) 20 * (z - 0.5)^2 + e, counts = function(t, e) rpois(length(e), exp(3 * z - 2 * t)),
  `detection limit` = function(t, e) pmax(10 * z + e, 2), rounded = function(t, e) round(10 * z + e),
  `a true U` = named$valley$U
)
given <- vapply(covaried, function(law) mean(describe(law, t, z)$p.monotone <= 0.05), 0)
print(given)
x <- matrix(rnorm(200 * 2e4), 200)
cat("20,000 features:", system.time(dep_shape(x, t))[[3]], "s\n")
stopifnot(right >= 0.9, c(sizes, given[names(given) != "a true U"]) <= 0.06, power >= 0.9)
