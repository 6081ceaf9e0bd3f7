#' Plot a screen
#'
#' * `"qq"` sets the p-values against those expected of as many null tests, with a pointwise 95% band
#'   for independent ones. It counts all tests made, so it stays right when `top` or `max_p` kept
#'   only the best rows. It refuses rows picked in any other way, whose ranks are unknown.
#' * `"histogram"` shows the p-values, with the level expected of null tests. It needs all rows.
#' * `"nonlinear"` sets the statistic against Spearman's correlation, or in a joint screen against
#'   R-squared. Hits that are high up but near 0 are those that a monotone or linear test misses.
#' * `"volcano"` sets the p-values against the size and direction of the effects: `log2fc`, `difference`,
#'   `hazard.ratio` or `spearman`, whichever the screen has first. Given `z`, only the last two count.
#' * `"hits"` draws the data of the first rows, with each feature on the vertical axis. Groups get boxes or
#'   violins, a numeric phenotype a smooth curve, and a censored one Kaplan-Meier curves by the feature's thirds.
#'   Genotypes and other categories always go on the horizontal axis. Strata are coloured, pairs and subjects are
#'   joined, subjects that were compared show their means, and values are adjusted for other covariates by a
#'   regression. Among many zeros, a group shows its mean and the percentage above zero, and the highest 0.5% of
#'   the other values are cut off. A joint screen shows the two features, coloured by the phenotype.
#' * `"dots"` shows the best markers from [dep_markers()] in every group. A dot's area is the share of the group
#'   that is above zero, and its shade the group's mean beside the highest.
#'
#' A screen keeps the data of its twelve best rows, on a few thousand samples, and the dots of each group's five
#' best markers. For other rows, subset the screen and pass `data`.
#'
#' @param x A result of [dep_screen()], [dep_markers()] or [dep_screen_joint()].
#' @param which A string: the kind of plot. Several of the first four kinds go side by side.
#' @param level A number: rows with `adj.p.value` up to this are marked as significant.
#' @param top A whole number: the most hits to draw (12, which fill a page), or the most markers of each group (3).
#' @param label A whole number: how many of the leading significant rows to name.
#' @param data The screen's `x` once more, or a list of its two sets of features; or `NULL`.
#' @param ... Arguments to [plot.default()], such as `main` or `xlim`, for every panel.
#' @return `x`, invisibly.
#' @examples
#' set.seed(1)
#' genes <- all_leukemia$expression
#' screen <- dep_screen(genes[, -1], genes[, 1])
#' plot(screen, c("qq", "histogram"))
#' plot(screen, "nonlinear")
#' plot(screen, "volcano")
#' plot(screen, "hits", top = 6)
#' plot(screen[screen$spearman < 0, ], "hits", top = 2, data = genes)
#' @export
plot.dep_screen <- function(x, which = "qq", level = 0.05, top = if (identical(which, "dots")) 3 else 12, ...,
                            label = 5, data = NULL) {
  which <- check_panels(which, c("qq", "histogram", "nonlinear", "volcano", "hits", "dots"))
  level <- check_number(level, "level", 0, 1)
  top <- check_number(top, "top", 1, Inf, whole = TRUE)
  label <- check_number(label, "label", 0, 1000, whole = TRUE)
  check_whole_screen(x, "`plot()`")
  rows <- x[!is.na(x$p.value), ]
  if (nrow(rows) == 0) {
    abort("`x` has no tested rows to plot.")
  }
  for (page in intersect(c("hits", "dots"), which)) {
    if (length(which) > 1) {
      abort("`which = \"", page, "\"` fills the page, so it must come alone.")
    }
    (if (page == "hits") plot_hits else plot_dots)(rows, top, data, list(...))
    return(invisible(x))
  }
  settings <- start_panels(length(which), columns = 3)
  on.exit(graphics::par(settings))
  for (panel in which) {
    switch(panel,
      qq = qq_panel(rows, level, label, list(...)),
      histogram = histogram_panel(rows, list(...)),
      nonlinear = nonlinear_panel(rows, level, label, list(...)),
      volcano = volcano_panel(rows, level, label, list(...))
    )
  }
  invisible(x)
}

#' The points of a QQ plot, on the scale of -log10
#' @param rows The tested rows of a screen.
#' @return A data frame of `expected` and `observed`, from the smallest p-value up.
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
    observed = -log10(rows$p.value[order])
  )
}

#' Draw a QQ plot
#' @inheritParams qq_points
#' @inheritParams plot.dep_screen
#' @inheritParams open_panel
#' @noRd
qq_panel <- function(rows, level, label, overrides) {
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
  draw_marked(points$expected, points$observed, rows[order(rows$p.value), ], level, label, "topleft")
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
nonlinear_panel <- function(rows, level, label, overrides) {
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
  draw_marked(linear, rows$statistic, rows, level, label, "top")
}

#' Draw the p-values against the effects
#' @inheritParams qq_panel
#' @noRd
volcano_panel <- function(rows, level, label, overrides) {
  axes <- list(
    log2fc = quote(log[2] ~ "fold change"), difference = "Difference of means",
    hazard.ratio = quote(log[2] ~ "hazard ratio"), spearman = "Spearman's correlation"
  )
  # The first two are not adjusted for `z`, and may point the other way.
  column <- intersect(utils::tail(names(axes), if (length(attr(rows, "about")$context$z)) 2 else 4), names(rows))[1]
  effects <- if (!is.na(column)) (if (column == "hazard.ratio") log2 else identity)(rows[[column]])
  if (!any(is.finite(effects))) {
    abort("A volcano plot needs a direction, which a joint screen or a factor of over two levels does not have.")
  }
  heights <- -log10(rows$p.value)
  open_panel(
    list(
      x = c(-1.1, 1.1) * max(abs(finite_range(effects))), y = c(0, 1.2 * max(heights, 1)), xlab = axes[[column]],
      ylab = quote(-log[10] ~ italic(p)), main = counted(nrow(rows), "test")
    ),
    overrides
  )
  graphics::abline(v = 0, col = plot_colours[["backdrop"]])
  draw_marked(effects, heights, rows, level, label, "topleft")
}

#' Draw tests as points, with the significant ones marked by colour and shape
#' @param x,y Numeric vectors: the rows' places.
#' @inheritParams qq_panel
#' @param corner A string: where the legend goes.
#' @noRd
draw_marked <- function(x, y, rows, level, label, corner) {
  is_marked <- rows$adj.p.value <= level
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
  key <- graphics::legend(
    corner, labels[present],
    col = colours[present], pch = c(17, 16)[present], bty = "n", cex = 0.9
  )$rect
  leading <- which(is_marked & is.finite(x))
  leading <- utils::head(leading[order(rows$p.value[leading])], label)
  partners <- rows[[if (is_joint_screen(rows)) "w" else "y"]]
  is_of_pairs <- !isTRUE(attr(rows, "about")$by_group) && length(unique(partners)) > 1
  names <- if (is_of_pairs) paste0(rows$x[leading], ", ", partners[leading], recycle0 = TRUE) else rows$x[leading]
  label_points(x, y, leading, names, key)
}
