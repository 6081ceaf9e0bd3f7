#' Draw the data of a screen's first rows
#' @inheritParams qq_panel
#' @inheritParams plot.dep_screen
#' @noRd
plot_hits <- function(rows, top, data, overrides) {
  about <- attr(rows, "about")
  points <- if (is.null(data)) kept_points(rows) else points_from(utils::head(rows, top), data)
  shown <- utils::head(which(lengths(points) > 0), top)
  if (length(shown) == 0) {
    abort("A screen keeps the data of its twelve best rows, and not of these. Pass the features again as `data`.")
  }
  columns <- if (length(shown) > 9) 4 else if (length(shown) == 4) 2 else 3
  settings <- start_panels(min(12, length(shown)), columns)
  on.exit(graphics::par(settings))
  for (row in shown) {
    own <- points[[row]]
    title <- p_label(rows$p.value[row], rows$p.type[row])
    if (length(own) == 3) {
      joint_panel(own, title, overrides)
      next
    }
    is_scaled <- which(about$samples$sides %in% names(about$samples$scaling) & is.null(about$context$events))
    names(own)[is_scaled] <- paste(names(own)[is_scaled], "(at mean depth)")
    context <- c(about$context, list(scheme = about$scheme))
    if (isTRUE(about$by_group)) {
      context$marked <- rows$y[row]
      title <- paste0(shortened(rows$y[row], 30), ", ", title)
      names(own)[2] <- ""
    }
    pair_panel(own, context, title, overrides)
  }
}

#' For each row, the points that the screen kept, or `NULL`
#' @inheritParams qq_panel
#' @noRd
kept_points <- function(rows) {
  kept <- attr(rows, "about")$points
  statistics <- attr(rows, "about")$returned$statistic[seq_along(kept)]
  features <- rows[c("x", if (is_joint_screen(rows)) "w" else "y")]
  # Rows may have been sorted or dropped, and names may be repeated.
  points_of <- function(row) {
    names <- unlist(lapply(features, `[`, row), use.names = FALSE)
    is_own <- function(place) statistics[place] == rows$statistic[row] && identical(names(kept[[place]])[1:2], names)
    kept[Position(is_own, seq_along(kept))][[1]]
  }
  candidates <- which(rows$statistic %in% statistics)
  replace(vector("list", nrow(rows)), candidates, lapply(candidates, points_of))
}

#' The same from the screen's data. A phenotype comes from the screen itself.
#' @inheritParams plot_hits
#' @noRd
points_from <- function(rows, data) {
  about <- attr(rows, "about")
  study <- study_again(rows, data)
  points <- read_points(study$places, study, about$samples$sides, about$samples)
  lapply(points, c, about$points[[1]][-seq_along(about$samples$sides)])
}

#' Draw each group's best markers as dots: their size is the share above zero, and their shade the mean
#' @inheritParams plot_hits
#' @noRd
plot_dots <- function(rows, top, data, overrides) {
  about <- attr(rows, "about")
  if (is.null(about$dots)) {
    abort("`which = \"dots\"` needs a result of `dep_markers()`.")
  }
  groups <- rownames(about$dots$mean)
  rows <- rows[best_markers(rows, top), ]
  rows <- rows[order(match(rows$y, groups)), ]
  rows <- rows[!duplicated(rows[["x.index"]] %||% rows$x), ]
  if (nrow(rows) == 0) {
    abort("`x` has no marker that is higher in its group.")
  }
  dots <- about$dots
  if (!is.null(data)) {
    study <- study_again(rows, data)
    dots <- read_dots(study$places$x, study, about$samples)
  }
  places <- if (is.null(rows[["x.index"]])) match(rows$x, colnames(dots$mean)) else match(rows$x.index, dots$places)
  if (anyNA(places)) {
    abort("A screen keeps the dots of each group's five best markers. For others, pass the features again as `data`.")
  }
  dots <- lapply(dots[c("mean", "share")], function(own) own[rev(groups), places, drop = FALSE])
  settings <- start_panels(1)
  on.exit(graphics::par(settings))
  graphics::par(mar = c(3.2, 4, 2.4, 6.5))
  limits <- list(x = c(0.5, nrow(rows) + 0.5), y = c(0.5, length(groups) + 0.5), xaxs = "i", yaxs = "i")
  labels <- list(xlab = "", ylab = "", main = "Markers of each group")
  open_panel(c(limits, labels), overrides, list(shortened(rows$x, 16), shortened(rev(groups), 30)))
  largest <- min(3, 2.2 * min(graphics::par("pin") / c(nrow(rows), length(groups))) / graphics::par("csi"))
  shades <- grDevices::hcl.colors(11, "Blues", rev = TRUE)
  lowest <- pmin(0, apply(dots$mean, 2, min, na.rm = TRUE))
  levels <- scale(dots$mean, lowest, apply(dots$mean, 2, max, na.rm = TRUE) - lowest)
  graphics::points(
    col(levels), row(levels),
    pch = 21, cex = largest * sqrt(dots$share), bg = shades[1 + round(10 * levels)], col = "#777777", lwd = 0.5
  )
  key <- function(height, ...) {
    graphics::legend(graphics::par("usr")[2], height, ..., pch = 21, col = "#777777", xpd = NA, bty = "n", cex = 0.8)
  }
  shares <- c(0.1, 0.5, 1)
  sizes <- largest * sqrt(shares)
  key(limits$y[2], paste0(100 * shares, "%"), pt.cex = sizes, title = "Above 0", x.intersp = 1.5, y.intersp = 1.5)
  key(limits$y[1], c("highest", "half", "lowest"), pt.bg = shades[c(11, 6, 1)], pt.cex = 1.6, title = "Mean", yjust = 0)
}
