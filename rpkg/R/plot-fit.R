#' Plot a fit's learnt transforms
#'
#' For a variable of one column, its learnt function against its values. The last panel sets the two
#' functions against each other, which is all there is to show for variables of several columns.
#' Up to 2,000 training samples are drawn.
#'
#' @param x A result of [rdc_fit()].
#' @param component A whole number: which pair of functions to show.
#' @param ... Arguments to [plot.default()], for every panel.
#' @return `x`, invisibly.
#' @examples
#' set.seed(1)
#' x <- runif(300, -1, 1)
#' y <- x^2 + rnorm(300, sd = 0.1)
#' plot(rdc_fit(x, y))
#' @export
plot.rdc_fit <- function(x, component = 1, ...) {
  component <- check_number(component, "component", 1, length(x$cor), whole = TRUE)
  scores <- lapply(x$points, function(side) side$scores[, component])
  score_labels <- stats::setNames(paste("Score of", x$labels), names(x$labels))
  single <- names(Filter(function(side) !is.null(side$values), x$points))
  settings <- start_panels(length(single) + 1, columns = 3)
  on.exit(graphics::par(settings))
  if (length(single) == 2) {
    graphics::par(cex = 0.85)
  }
  for (side in single) {
    labels <- list(xlab = x$labels[[side]], ylab = "Score", main = paste("Transform of", x$labels[[side]]))
    scatter_panel(x$points[[side]]$values, scores[[side]], labels, list(...))
  }
  title <- paste0("Component ", component, ": r = ", format(x$cor[component], digits = 3))
  labels <- list(xlab = score_labels[["x"]], ylab = score_labels[["y"]], main = title)
  scatter_panel(scores$x, scores$y, labels, list(...))
  invisible(x)
}
