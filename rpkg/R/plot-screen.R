#' Plot a screen
#'
#' * `"qq"` sets the p-values against those expected of as many null tests, with a pointwise 95% band
#'   for independent ones. It counts all tests made, so it stays right when `top` or `max_p` kept
#'   only the best rows. It refuses rows picked in any other way, whose ranks are unknown.
#' * `"histogram"` shows the p-values, with the level expected of null tests. It needs all rows.
#' * `"nonlinear"` sets the statistic against Spearman's correlation, or in a joint screen against
#'   R-squared. Hits that are high up but near 0 are those that a monotone or linear test misses.
#' * `"hits"` draws the data of the first rows. A screen keeps the data of its twelve best, up to
#'   2,000 samples each. A joint screen shows the two features, coloured by the phenotype.
#'
#' @param x A result of [dep_screen()] or `dep_screen_joint()`.
#' @param which A string: the kind of plot. Several of the first three kinds go side by side.
#' @param level A number: rows with `adj.p.value` up to this are marked as significant.
#' @param top A whole number: the most hits to draw.
#' @param ... Arguments to [plot.default()], such as `main` or `xlim`, for every panel.
#' @return `x`, invisibly.
#' @examples
#' set.seed(1)
#' genes <- all_leukemia$expression
#' screen <- dep_screen(genes[, -1], genes[, 1])
#' plot(screen, c("qq", "histogram"))
#' plot(screen, "nonlinear")
#' plot(screen, "hits", top = 6)
#' @export
plot.dep_screen <- function(x, which = "qq", level = 0.05, top = 12, ...) {
  which <- check_panels(which, c("qq", "histogram", "nonlinear", "hits"))
  level <- check_number(level, "level", 0, 1)
  top <- check_number(top, "top", 1, Inf, whole = TRUE)
  if (!is_whole_screen(x)) {
    abort("`x` is no longer one screen: it has lost columns or gained rows. The plots need one.")
  }
  rows <- x[!is.na(x$p.value), ]
  if (nrow(rows) == 0) {
    abort("`x` has no tested rows to plot.")
  }
  if ("hits" %in% which) {
    if (length(which) > 1) {
      abort("`which = \"hits\"` fills the page, so it must come alone.")
    }
    plot_hits(rows, top, list(...))
    return(invisible(x))
  }
  settings <- start_panels(length(which), columns = 3)
  on.exit(graphics::par(settings))
  for (panel in which) {
    switch(panel,
      qq = qq_panel(rows, level, list(...)),
      histogram = histogram_panel(rows, list(...)),
      nonlinear = nonlinear_panel(rows, level, list(...))
    )
  }
  invisible(x)
}

#' The points of a QQ plot, on the scale of -log10
#' @param rows The tested rows of a screen.
#' @return A data frame of `expected`, `observed` and the `adj.p.value`, from the smallest p-value up.
#' @noRd
qq_points <- function(rows) {
  if (!holds_best_rows(rows)) {
    abort(
      "A QQ plot needs the smallest p-values of all tests, without gaps, and these rows were picked in another way. ",
      "Plot the whole screen, or one cut by `top` or `max_p` alone."
    )
  }
  order <- order(rows$p.value)
  data.frame(
    expected = -log10(seq_along(order) / (attr(rows, "about")$tests + 1)),
    observed = -log10(rows$p.value[order]),
    adj.p.value = rows$adj.p.value[order]
  )
}

#' Draw a QQ plot
#' @inheritParams qq_points
#' @inheritParams plot.dep_screen
#' @inheritParams open_panel
#' @noRd
qq_panel <- function(rows, level, overrides) {
  points <- qq_points(rows)
  tests <- attr(rows, "about")$tests
  ranks <- unique(round(tests^seq(0, 1, length.out = 200)))
  band <- lapply(c(0.025, 0.975), function(share) -log10(stats::qbeta(share, ranks, tests + 1 - ranks)))
  title <- paste0(if (nrow(rows) < tests) paste("Best", counted(nrow(rows)), "of "), counted(tests, "test"))
  open_panel(
    list(
      x = c(0, points$expected[1]), y = c(0, 1.2 * max(points$observed, band[[1]])), main = title,
      xlab = quote(Expected ~ -log[10] ~ italic(p)), ylab = quote(Observed ~ -log[10] ~ italic(p))
    ),
    overrides
  )
  expected <- -log10(ranks / (tests + 1))
  outline <- c(band[[1]], rev(band[[2]]))
  graphics::polygon(c(expected, rev(expected)), outline, col = plot_colours[["backdrop"]], border = NA)
  graphics::abline(0, 1, col = plot_colours[["guide"]])
  draw_marked(points$expected, points$observed, points$adj.p.value, level, "topleft")
}

#' Draw a histogram of p-values
#' @inheritParams qq_panel
#' @noRd
histogram_panel <- function(rows, overrides) {
  tests <- attr(rows, "about")$tests
  if (nrow(rows) != tests) {
    abort(
      "A histogram needs the p-values of all ", counted(tests, "test"), ", and `x` has ", counted(nrow(rows)), ". ",
      "Use `which = \"qq\"`, or screen without `top` and `max_p`."
    )
  }
  bins <- 20
  counts <- tabulate(pmax(1, ceiling(bins * rows$p.value)), bins)
  labels <- list(xlab = "p-value", ylab = "Tests", main = "All p-values")
  open_panel(c(list(x = 0:1, y = c(0, 1.2 * max(counts)), yaxs = "i"), labels), overrides)
  graphics::rect((1:bins - 1) / bins, 0, 1:bins / bins, counts, col = plot_colours[["data"]], border = "white")
  graphics::abline(h = tests / bins, col = plot_colours[["marked"]], lty = 2, lwd = 2)
  graphics::legend("topright", "if all null", col = plot_colours[["marked"]], lty = 2, lwd = 2, bty = "n", cex = 0.9)
}

#' Draw the statistic against a monotone or linear measure
#' @inheritParams qq_panel
#' @noRd
nonlinear_panel <- function(rows, level, overrides) {
  is_joint <- is_joint_screen(rows)
  linear <- if (is_joint) rows$r.squared else rows$spearman
  if (all(is.na(linear))) {
    needed <- if (is_joint) "R-squared" else "Spearman's correlation"
    abort("This plot needs ", needed, ", which an unordered factor does not have.")
  }
  axis <- if (is_joint) quote(italic(R)^2 ~ "of the linear model") else "Spearman's correlation"
  heights <- range(rows$statistic)
  # Among hits alone, a few huge scores would flatten all the others.
  is_log <- heights[1] > 1 && heights[2] > 10 * heights[1]
  heights[2] <- if (is_log) heights[2] * (heights[2] / heights[1])^0.2 else heights[2] + 0.2 * diff(heights)
  open_panel(
    list(
      x = if (is_joint) range(0, linear, na.rm = TRUE) else c(-1, 1) * max(abs(linear), na.rm = TRUE),
      y = heights, log = if (is_log) "y" else "", xlab = axis, ylab = statistic_name(attr(rows, "about")$method),
      main = "Nonlinear hits: high, and near 0"
    ),
    overrides
  )
  graphics::abline(v = 0, col = plot_colours[["backdrop"]])
  draw_marked(linear, rows$statistic, rows$adj.p.value, level, "top")
}

#' Draw tests as points, with the significant ones marked by colour and shape
#' @param x,y,adjusted Numeric vectors: the places, and the adjusted p-values.
#' @param level A number.
#' @param corner A string: where the legend goes.
#' @noRd
draw_marked <- function(x, y, adjusted, level, corner) {
  is_marked <- adjusted <= level
  # Points that share a pixel would only make the file large.
  pixels <- 1e5 * round(600 * graphics::grconvertX(x, to = "npc")) + round(600 * graphics::grconvertY(y, to = "npc"))
  shown <- !duplicated(2 * pixels + is_marked)
  shown <- rev(which(shown))
  colours <- plot_colours[c("marked", "data")]
  # The lone points are the ones that matter, so they stay large.
  draw_points(x[shown], y[shown], colours[2 - is_marked[shown]], 16 + is_marked[shown], is_crowded = FALSE)
  labels <- c(paste("adjusted p <=", format(level)), "others")
  present <- c(any(is_marked), !all(is_marked))
  labels[2] <- if (present[1]) labels[2] else paste("adjusted p >", format(level))
  graphics::legend(corner, labels[present], col = colours[present], pch = c(17, 16)[present], bty = "n", cex = 0.9)
}

#' Draw the data of a screen's first rows
#' @inheritParams qq_panel
#' @noRd
plot_hits <- function(rows, top, overrides) {
  about <- attr(rows, "about")
  kept <- about$points
  statistics <- about$returned$statistic[seq_along(kept)]
  features <- rows[c("x", if (is_joint_screen(rows)) "w" else "y")]
  # Rows may have been sorted or dropped, and names may be repeated.
  place_of <- function(row) {
    names <- unlist(lapply(features, `[`, row), use.names = FALSE)
    is_own <- function(place) statistics[place] == rows$statistic[row] && identical(names(kept[[place]])[1:2], names)
    Position(is_own, seq_along(kept))
  }
  shown <- which(rows$statistic %in% statistics)
  shown <- utils::head(shown[!is.na(vapply(shown, place_of, 0L))], top)
  if (length(shown) == 0) {
    abort("A screen keeps the data of its twelve best rows, and not of these. Screen them again with `pairs`.")
  }
  settings <- start_panels(length(shown), columns = if (length(shown) > 9) 4 else if (length(shown) == 4) 2 else 3)
  on.exit(graphics::par(settings))
  for (row in shown) {
    points <- kept[[place_of(row)]]
    title <- p_label(rows$p.value[row], rows$p.type[row])
    labels <- list(xlab = names(points)[1], ylab = names(points)[2], main = title)
    if (length(points) == 2) {
      scatter_panel(points[[1]], points[[2]], labels, overrides)
    } else {
      joint_panel(points, labels, overrides)
    }
  }
}

#' Two features, with a phenotype's categories or thirds as colours and shapes
#' @param points A named list of the two features' values and the phenotype's.
#' @param labels A named list of the panel's labels.
#' @inheritParams open_panel
#' @noRd
joint_panel <- function(points, labels, overrides) {
  groups <- points[[3]]
  if (!is.factor(groups) && length(unique(groups)) > 4) {
    third <- ceiling(3 * rank(groups, na.last = "keep") / sum(!is.na(groups)))
    groups <- factor(third, 1:3, c("low", "middle", "high"))
  }
  groups <- factor(groups)
  colours <- rep_len(c("#0072B2", "#E69F00", "#000000", "#CC79A7", "#009E73", "#56B4E9", "#D55E00"), nlevels(groups))
  shapes <- rep_len(c(16, 17, 3, 15, 4, 18), nlevels(groups))
  graphics::par(mar = c(3.2, 4, 3.8, 1))
  scatter_panel(points[[1]], points[[2]], labels, overrides, colour = colours[groups], pch = shapes[groups])
  labels <- shortened(levels(groups))
  width <- length(labels) * max(graphics::strwidth(paste0("mm", labels), "inches"))
  graphics::legend(
    "bottom", labels,
    col = colours, pch = shapes, horiz = TRUE, bty = "n", inset = c(0, 0.98), xpd = NA, x.intersp = 0.6,
    cex = min(0.9, graphics::par("pin")[1] / width)
  )
}
