# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
plot_colours <- c(data = "#0072B2", marked = "#D55E00", guide = "#555555", backdrop = "#D9D9D9")
group_colours <- c("#0072B2", "#E69F00", "#000000", "#CC79A7", "#009E73", "#56B4E9", "#D55E00")
group_shapes <- c(16, 17, 3, 15, 4, 18, 8)

#' Lay out panels and set the margins that all plots share
#'
#' A single panel leaves the layout alone, so that it can be one of the user's own.
#' @param panels A whole number.
#' @param columns A whole number: the most panels in a row.
#' @return The settings to restore with `par()`.
#' @noRd
start_panels <- function(panels, columns = 2) {
  columns <- min(panels, columns)
  # Setting a layout resets the text size, so that is restored after it.
  settings <- graphics::par(c(if (panels > 1) c("mfrow", "cex"), "mar", "mgp", "tcl", "las", "bty"))
  if (panels > 1) {
    graphics::par(mfrow = c(ceiling(panels / columns), columns))
  }
  graphics::par(mar = c(3.2, 4, 2.4, 1), mgp = c(1.9, 0.5, 0), tcl = -0.3, las = 1, bty = "l")
  settings
}

#' Open a panel whose labels fit, letting the user's graphical arguments replace the defaults
#' @param defaults,overrides Named lists of arguments to [plot.default()], with the limits as `x` and `y`.
#' @param categories A list of the labels of the x and y axes' categories, with `NULL` for numbers.
#' @noRd
open_panel <- function(defaults, overrides, categories = list(NULL, NULL)) {
  defaults <- lapply(defaults, function(value) if (is.character(value)) as_utf8(value) else value)
  arguments <- utils::modifyList(c(defaults, type = "n"), overrides)
  lines_of <- function(text) max(graphics::strwidth(text, "inches")) / graphics::par("csi")
  ticks <- categories[[2]] %||% format(pretty(arguments$ylim %||% arguments$y), trim = TRUE)
  margins <- replace(graphics::par("mar"), 1:2, c(3.2, lines_of(ticks) + 2.4))
  graphics::par(mar = margins)
  width <- graphics::par("pin")[1] / graphics::par("csi")
  is_turned <- !is.null(categories[[1]]) && 1.1 * length(categories[[1]]) * lines_of(categories[[1]]) > width
  shrinkage <- 1
  if (is_turned) {
    # On a small panel the labels shrink.
    room <- 0.45 * graphics::par("fin")[2] / graphics::par("csi") - 2.2
    shrinkage <- min(1, max(0.2, room / lines_of(categories[[1]])))
    margins[1] <- shrinkage * lines_of(categories[[1]]) + 2.2
    graphics::par(mar = margins)
  }
  if (is.character(arguments$main) && is.null(arguments$cex.main)) {
    # Bold text is about a seventh wider.
    arguments$cex.main <- max(0.6, min(1, (width + 1.8) / (1.15 * lines_of(arguments$main))))
  }
  is_named <- lengths(categories) > 0
  arguments[c("xaxt", "yaxt")[is_named]] <- "n"
  do.call(graphics::plot.default, replace(arguments, c("xlab", "ylab"), ""), quote = TRUE)
  graphics::title(xlab = as.expression(arguments$xlab), line = margins[1] - 1.3)
  graphics::title(ylab = as.expression(arguments$ylab), line = margins[2] - 1.4)
  for (side in which(is_named)) {
    labels <- categories[[side]]
    room <- graphics::par("pin")[side] / graphics::par("csi") / length(labels)
    size <- max(0.3, min(shrinkage, 1.1 * room))
    graphics::axis(side, seq_along(labels), labels, las = if (is_turned) 2 else 1, gap.axis = 0.1, cex.axis = size)
  }
}

#' Draw points
#' @param x,y Numeric vectors.
#' @param colour A character vector of colours.
#' @param pch A vector of symbols.
#' @param is_crowded A flag: whether to draw them smaller and fainter.
#' @noRd
draw_points <- function(x, y, colour = plot_colours[["data"]], pch = 16, is_crowded = length(x) > 500) {
  is_blended <- !isFALSE(grDevices::dev.capabilities("semiTransparency")$semiTransparency)
  faded <- grDevices::adjustcolor(colour, if (!is_blended) 1 else if (is_crowded) 0.45 else 0.7)
  graphics::points(x, y, pch = pch, col = faded, cex = if (is_crowded) 0.6 else 0.85)
}

#' A scatter plot in which a factor gets labelled, spread-out positions
#' @param x,y Numeric vectors or factors.
#' @param defaults,overrides As in [open_panel()].
#' @param backdrop A function that draws behind the points.
#' @param width A number: how far a category's points spread.
#' @param ... Passed to [draw_points()].
#' @noRd
scatter_panel <- function(x, y, defaults, overrides, backdrop = function() NULL, width = 0.6, ...) {
  sides <- list(x = x, y = y)
  place <- function(values, step) if (is.factor(values)) spread_out(as.integer(values), width, step) else values
  places <- Map(place, sides, c(0.7548777, 0.5698403))
  limits <- function(values) if (is.factor(values)) c(0.5, nlevels(values) + 0.5) else finite_range(values)
  categories <- lapply(sides, function(values) if (is.factor(values)) shortened(levels(values)))
  open_panel(utils::modifyList(lapply(sides, limits), defaults), overrides, categories)
  backdrop()
  draw_points(places[[1]], places[[2]], ...)
}

#' Places moved apart by an even sequence, which leaves the user's random stream alone
#' @param places A numeric vector.
#' @param width,step Numbers.
#' @noRd
spread_out <- function(places, width, step = 0.7548777) {
  places + width * ((seq_along(places) * step) %% 1 - 0.5)
}

#' A legend of groups in one line above a panel
#' @param labels A character vector.
#' @param pch A vector of symbols.
#' @param ... Passed to [legend()].
#' @noRd
top_legend <- function(labels, pch = group_shapes, ...) {
  labels <- shortened(labels)
  size <- min(0.9, graphics::par("pin")[1] / sum(graphics::strwidth(paste0("mmm", labels), "inches")))
  graphics::legend(
    "bottom", labels, ...,
    col = group_colours, pch = pch, horiz = TRUE, bty = "n", inset = c(0, 0.98), xpd = NA, x.intersp = 0.6,
    cex = size, text.width = graphics::strwidth(paste0(labels, "n"), cex = size)
  )
}

#' Name some points, each at the nearest place that is free of other labels and covers fewest points
#' @param x,y Numeric vectors: all points that were drawn.
#' @param named An integer vector: those to name, from the most important on.
#' @param labels A character vector, as long as that.
#' @param key A list: the box of the legend, which stays clear.
#' @noRd
label_points <- function(x, y, named, labels, key) {
  size <- 0.75
  edges <- graphics::par("usr")
  to_user <- if (graphics::par("ylog")) function(height) 10^height else identity
  heights <- if (graphics::par("ylog")) log10(y) else y
  unit <- c(graphics::strwidth("M", cex = size), 0.8 * abs(graphics::strheight("M", cex = size)))
  # Each box is its middle and half its size.
  taken <- list(c(key$left, key$top, 0, 0) + c(key$w, -key$h, key$w, key$h) / 2)
  tried <- expand.grid(side = c(1, -1), rise = c(0, 1, -1, 2, -2, 3, -3, 4, -4))
  for (place in seq_along(named)) {
    label <- shortened(labels[place], 28)
    point <- c(x[named[place]], heights[named[place]])
    half <- c(graphics::strwidth(label, cex = size) / 2, unit[2])
    step <- c(half[1] + unit[1], 2 * unit[2])
    middles <- Map(function(side, rise) point + c(side, rise) * step, tried$side, tried$rise)
    cost <- function(middle) {
      overlaps <- function(box) all(abs(box[1:2] - middle) < 0.99 * (box[3:4] + half))
      is_free <- all(middle - half >= edges[c(1, 3)], middle + half <= edges[c(2, 4)], !vapply(taken, overlaps, NA))
      covered <- abs(x - middle[1]) < half[1] + unit[1] / 2 & abs(heights - middle[2]) < 1.5 * half[2]
      if (is_free) sum(covered, na.rm = TRUE) else NA
    }
    for (middle in middles[which.min(vapply(middles, cost, 0))]) {
      taken <- c(taken, list(c(middle, half)))
      end <- middle[1] - sign(middle[1] - point[1]) * half[1]
      graphics::segments(point[1], to_user(point[2]), end, to_user(middle[2]), col = "#999999")
      graphics::text(middle[1], to_user(middle[2]), label, cex = size)
    }
  }
}

#' Labels with the middle of long ones cut out, so that they leave room for the plot
#' @param labels A character vector.
#' @param most A whole number of characters.
#' @noRd
shortened <- function(labels, most = 14) {
  sub(paste0("^(.{", most - 7, "}).{4,}(.{4})$"), "\\1...\\2", as_utf8(labels))
}

#' The range of the finite values, or of 0 and 1 if there are none
#' @param values A numeric vector.
#' @noRd
finite_range <- function(values) {
  if (any(is.finite(values))) range(values[is.finite(values)]) else c(0, 1)
}

#' A p-value for a title, with `<` for a floor
#' @param p A number.
#' @param type A string: its `p.type`.
#' @noRd
p_label <- function(p, type) {
  paste(if (identical(type, "floor")) "p <" else "p =", format(p, digits = 2))
}

#' Check which panels are wanted
#' @param which What the user gave.
#' @param choices A character vector.
#' @noRd
check_panels <- function(which, choices) {
  if (!is.character(which) || length(which) == 0) {
    check_choice(which, "which", choices)
  }
  vapply(which, check_choice, "", "which", choices, USE.NAMES = FALSE)
}
