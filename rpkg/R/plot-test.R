#' Plot a test
#'
#' One panel sets the observed statistic against the values that it takes by chance: its null distribution. The
#' other shows the data as ranks over `n`, which fill the square evenly when the variables are independent.
#'
#' The null distribution is of up to 999 permutations or, where none were drawn, is the one for large samples.
#' The data are up to 2,000 rows of the first column of each variable. A test with `z`, subjects or a censored
#' outcome shows them in their own units, as a screen's [hits][plot.dep_screen] are shown. A joint test shows its
#' first two variables.
#'
#' @param x A result of [dep_test()].
#' @param which A character vector of the panels to draw: `"null"`, `"data"` or both.
#' @param ... Arguments to [plot.default()], such as `main` or `xlim`, for every panel.
#' @return `x`, invisibly.
#' @examples
#' set.seed(1)
#' x <- runif(150, -1, 1)
#' plot(dep_test(x, x^2 + rnorm(150, sd = 0.4)))
#' @export
plot.dep_test <- function(x, which = c("null", "data"), ...) {
  which <- check_panels(which, c("null", "data"))
  if (length(x$null) == 0 && "null" %in% which) {
    abort("These data could not be tested, so there is no null distribution to plot. Use `which = \"data\"`.")
  }
  settings <- start_panels(length(which))
  on.exit(graphics::par(settings))
  for (panel in which) {
    if (panel == "null") {
      null_panel(x, list(...))
    } else if (any(lengths(x$context) > 0)) {
      # The response is `x` with subjects or censoring, and otherwise `y`.
      points <- if (is.null(c(x$subjects, x$events)) && !is.factor(x$points[[2]])) rev(x$points) else x$points
      pair_panel(points, c(x$context, scheme = x$scheme), p_label(x$p.value, x$p.type), list(...))
    } else {
      copula_panel(x, list(...))
    }
  }
  invisible(x)
}

#' The histogram of a test's null, with the observed statistic
#' @param test A result of [dep_test()].
#' @inheritParams open_panel
#' @noRd
null_panel <- function(test, overrides) {
  observed <- unname(test$statistic)
  limits <- range(test$null, observed)
  # Bins that are too narrow to see help nobody when the observed value lies far out.
  width <- max(diff(range(test$null)) / 25, diff(limits) / 80, 1e-6 * max(abs(limits), 1e-6))
  bin <- floor((test$null - limits[1]) / width)
  shares <- tabulate(bin + 1) / length(bin)
  edges <- limits[1] + width * (0:length(shares))
  name <- if (isTRUE(test$B == 0)) "Large-sample null" else "Null distribution"
  title <- paste0(name, " (", p_label(test$p.value, test$p.type), ")")
  open_panel(
    list(
      x = range(edges, observed), y = c(0, 1.1 * max(shares)), yaxs = "i",
      xlab = names(test$statistic), ylab = "Share of permutations", main = title
    ),
    overrides
  )
  graphics::rect(edges[-length(edges)], 0, edges[-1], shares, col = plot_colours[["data"]], border = NA)
  graphics::abline(v = observed, col = plot_colours[["marked"]], lwd = 2)
  side <- if (observed > mean(limits)) 2 else 4
  graphics::text(observed, 1.05 * max(shares), "observed", pos = side, col = plot_colours[["marked"]])
}

#' A test's data as ranks
#' @inheritParams null_panel
#' @noRd
copula_panel <- function(test, overrides) {
  points <- lapply(test$points, function(values) if (is.factor(values)) values else rank(values) / length(values))
  labels <- paste0(names(points), ifelse(vapply(points, is.factor, NA), "", " (rank / n)"))
  # Tests from 0.1.0 did not keep their `z`.
  title <- if (test$scheme == "free") "Data on the copula scale" else "Copula scale, ignoring z"
  scatter_panel(points[[1]], points[[2]], list(xlab = labels[1], ylab = labels[2], main = title), overrides)
}
