# One feature against one phenotype, drawn as the study's design suggests.

#' Draw a feature, on the vertical axis, against a phenotype. Genotypes and categories go on the horizontal one.
#' @param points A named list of the two, as vectors of numbers or dates, or factors.
#' @param context A list from [plot_context()], with the result's `scheme`, and perhaps a `marked` category.
#' @param title A string.
#' @inheritParams open_panel
#' @noRd
pair_panel <- function(points, context, title, overrides) {
  known <- !is.na(points[[1]]) & !is.na(points[[2]])
  points <- lapply(points, `[`, known)
  context[c("subject", "events")] <- list(context$subject[known], context$events[known])
  z <- lapply(context$z, `[`, known)
  if (is.null(context$events) && has_few_values(points[[1]], 3) && !has_few_values(points[[2]], 3)) {
    points <- rev(points)
  }
  is_stratified <- identical(context$scheme, "strata") || (length(z) == 1 && has_few_values(z[[1]], 7))
  if (length(z) && !is_stratified && !has_few_values(points[[1]], 3)) {
    adjusted <- adjusted_values(as.double(points[[1]]), z, if (is.null(context$events)) points[[2]])
    points[[1]] <- `attributes<-`(adjusted, attributes(points[[1]]))
    names(points)[1] <- paste(names(points)[1], "(adjusted)")
  }
  labels <- list(xlab = names(points)[2], ylab = names(points)[1], main = title)
  if (!is.null(context$events)) {
    return(survival_panel(points, context, title, overrides))
  }
  strata <- if (length(z) && is_stratified) interaction(z, drop = TRUE, sep = ", ")
  if (nlevels(strata) > length(group_colours)) {
    context$subject <- context$subject %||% strata
    strata <- NULL
  }
  values_panel(points[[2]], points[[1]], strata, context, labels, overrides)
}

#' Whether values are categories, or numbers with at most so many repeated values
#' @param values A numeric vector or a factor.
#' @param most A whole number.
#' @noRd
has_few_values <- function(values, most) {
  is.factor(values) || length(unique(values)) <= min(most, length(values) / 2)
}

#' Values less the covariates' part in a regression that leaves the phenotype's effect free
#'
#' Skewed values are fitted as normal scores, and brought back to their units.
#' @param values A numeric vector.
#' @param z A list of numeric vectors and factors.
#' @param phenotype A numeric vector, a factor or `NULL`.
#' @noRd
adjusted_values <- function(values, z, phenotype) {
  scores_of <- function(own) stats::qnorm((rank(own) - 0.5) / length(own))
  is_skewed <- isTRUE(abs(mean(scale(values)^3)) > 1)
  response <- if (is_skewed) scores_of(values) else values
  terms_of <- function(own) {
    if (is.factor(own)) {
      return(outer(as.integer(own), unique(as.integer(own))[-1], "=="))
    }
    own <- as.double(own)
    cbind(replace(own, is.infinite(own), 0), if (length(own) >= 50 * length(z)) outer(scores_of(own), 1:2, `^`))
  }
  covariates <- scale(do.call(cbind, lapply(z, terms_of)), scale = FALSE)
  if (!is.null(phenotype) && !has_few_values(phenotype, 8)) {
    phenotype <- ceiling(rank(phenotype) / length(phenotype) * min(8, max(2, length(phenotype) %/% 10)))
  }
  design <- cbind(covariates, 1, if (!is.null(phenotype)) terms_of(factor(phenotype)))
  finite <- is.finite(response)
  slopes <- stats::lm.fit(design[finite, , drop = FALSE], response[finite])$coefficients[seq_len(ncol(covariates))]
  left <- response - drop(covariates %*% replace(slopes, is.na(slopes), 0))
  if (is_skewed) stats::quantile(values, stats::pnorm(left), names = FALSE) else left
}

#' Draw values with boxes or a curve, their strata in colour, and their subjects
#' @param x,y Vectors of numbers or dates, or factors.
#' @param strata A factor, or `NULL`.
#' @param labels A named list of the panel's labels.
#' @inheritParams pair_panel
#' @noRd
values_panel <- function(x, y, strata, context, labels, overrides) {
  graphics::par(mar = c(3.2, 4, if (is.null(strata)) 2.4 else 3.8, 1))
  if (has_few_values(x, 6)) {
    x <- if (is.factor(x)) droplevels(x) else factor(if (is.object(x)) x else signif(x, 10))
  }
  # The limits keep the class of dates, for the axes. All else is drawn from numbers.
  dated <- Filter(function(own) !is.null(calendar_of(own)), list(x = x, y = y))
  labels <- c(labels, lapply(dated, finite_range))
  x <- if (is.factor(x)) x else as.double(x)
  y <- if (is.factor(y)) y else as.double(y)
  are_compared <- identical(context$scheme, "between subjects")
  joined <- if (!are_compared) context$subject
  draw <- function(y, labels, backdrop) {
    scatter_panel(
      x, y, labels, overrides, backdrop, if (is.null(joined) || is.factor(y) || length(y) > 500) 0.5 else 0,
      colour = group_colours[strata %||% 1], pch = group_shapes[strata %||% 1]
    )
  }
  if (is.factor(y)) {
    draw(y, labels, function() NULL)
  } else if (is.factor(x)) {
    # Among many zeros, a few deep counts would flatten all the others.
    is_sparse <- all(min(y) == 0, mean(y == 0) > 0.3, length(y) > 300, max(y) > 0)
    shown <- if (is_sparse) replace(y, y > stats::quantile(y[y > 0], 0.995), NA) else y
    labels$y <- if (is_sparse) c(0, 1.08 * max(shown, na.rm = TRUE)) else labels[["y"]]
    draw(shown, labels, function() c(draw_boxes(x, shown, context$marked), draw_courses(x, y, joined)))
    draw_group_levels(x, y, is_sparse)
  } else {
    draw(y, labels, function() draw_courses(x, y, joined))
    draw_curves(x, y, strata)
  }
  if (are_compared) {
    means <- lapply(list(x, y), function(own) tapply(as.numeric(own), context$subject, mean))
    graphics::points(spread_out(means[[1]], 0.4 * is.factor(x)), means[[2]], pch = 21, bg = plot_colours[["marked"]])
  }
  if (!is.null(strata)) {
    top_legend(levels(strata))
  }
}

#' Draw a box for each category or, with many samples, a violin
#' @param x A factor.
#' @param y A numeric vector.
#' @param marked A string: the category to stand out, or `NULL`.
#' @noRd
draw_boxes <- function(x, y, marked) {
  for (place in seq_len(nlevels(x))) {
    values <- y[as.integer(x) == place & is.finite(y)]
    fill <- if (identical(levels(x)[place], marked)) "#F5C9A6" else "#EBEBEB"
    if (length(y) > 500 && length(unique(values)) > 10) {
      shape <- stats::density(values, bw = 0.25 * stats::sd(values), cut = 0, n = 128)
      widths <- 0.42 * shape$y / max(shape$y)
      graphics::polygon(place + c(widths, -rev(widths)), c(shape$x, rev(shape$x)), col = fill, border = "#999999")
    } else if (length(values)) {
      ends <- grDevices::boxplot.stats(values)$stats
      graphics::segments(place, ends[1], place, ends[5], col = "#999999")
      graphics::rect(place - 0.34, ends[2], place + 0.34, ends[4], col = fill, border = "#999999")
    }
  }
}

#' Mark each category's median or, among many zeros, its mean and the percentage above zero
#' @inheritParams draw_boxes
#' @param is_sparse A flag.
#' @noRd
draw_group_levels <- function(x, y, is_sparse) {
  places <- seq_len(nlevels(x))
  levels <- tapply(y, x, if (is_sparse) mean else stats::median)
  graphics::segments(places - 0.34, levels, places + 0.34, levels, lwd = 2, lend = 1)
  if (is_sparse) {
    shares <- paste0(round(100 * tapply(y > 0, x, mean)), "%")
    size <- min(0.8, 0.9 / max(graphics::strwidth(shares)))
    graphics::text(places, graphics::par("usr")[4], shares, adj = c(0.5, 1), cex = size, col = plot_colours[["guide"]])
  }
}

#' Join each subject's values, or its means in each category
#' @inheritParams values_panel
#' @param subject A vector of identifiers, or `NULL`.
#' @noRd
draw_courses <- function(x, y, subject) {
  for (rows in if (!is.null(subject)) split(seq_along(y), subject)) {
    own <- as.numeric(x[rows])
    if (length(unique(own)) > 20) {
      own <- stats::ave(own, ceiling(5 * rank(own) / length(own)))
    }
    graphics::lines(sort(unique(own)), tapply(y[rows], match(own, sort(unique(own))), mean), col = "#B5B5B5", lwd = 0.7)
  }
}

#' Draw the smoothed mean, for each stratum if there are any
#' @inheritParams values_panel
#' @noRd
draw_curves <- function(x, y, strata) {
  finite <- which(is.finite(x) & is.finite(y))
  members <- split(finite, if (is.null(strata)) rep(1, length(finite)) else strata[finite])
  for (place in seq_along(members)[vapply(members, function(rows) length(unique(x[rows])) >= 7, NA)]) {
    rows <- members[[place]]
    curve <- stats::lowess(x[rows], y[rows], f = min(1, max(0.3, 5.5 / sqrt(length(rows)))), iter = 0)
    graphics::lines(curve, col = "white", lwd = 4.5)
    graphics::lines(curve, col = if (is.null(strata)) plot_colours[["marked"]] else group_colours[place], lwd = 2.5)
  }
}

#' Draw Kaplan-Meier curves by a feature's thirds or categories. A subject counts once.
#' @inheritParams pair_panel
#' @noRd
survival_panel <- function(points, context, title, overrides) {
  values <- points[[1]]
  first <- !duplicated(context$subject %||% seq_along(values))
  if (!is.factor(values) && !is.null(context$subject)) {
    values <- stats::ave(values, context$subject)
  }
  groups <- as_thirds(values[first])
  time <- points[[2]][first]
  graphics::par(mar = c(3.2, 4, 3.8, 1))
  labels <- list(xlab = "Time", ylab = "Share without event", main = paste0(names(points)[1], ": ", title))
  open_panel(c(list(x = finite_range(c(0, time)), y = 0:1), labels), overrides)
  for (place in seq_len(nlevels(groups))) {
    rows <- which(as.integer(groups) == place)
    curve <- kaplan_meier(time[rows], context$events[first][rows])
    colour <- rep_len(group_colours, place)[place]
    graphics::lines(c(min(0, time), curve$time), c(1, curve$share), type = "s", col = colour, lwd = 2)
    graphics::points(curve$time[curve$has_censored], curve$share[curve$has_censored], pch = 3, cex = 0.5, col = colour)
  }
  top_legend(levels(groups), pch = NA, lwd = 2, seg.len = 1)
}

#' At each distinct `time`, the `share` without an event, and whether it `has_censored` samples
#' @param time,events Numeric vectors.
#' @noRd
kaplan_meier <- function(time, events) {
  times <- sort(unique(time))
  counts <- rowsum(cbind(events, 1), match(time, times))
  at_risk <- rev(cumsum(rev(counts[, 2])))
  list(time = times, share = unname(cumprod(1 - counts[, 1] / at_risk)), has_censored = counts[, 2] > counts[, 1])
}

#' Numbers as a factor of their thirds, unless they have few values
#' @inheritParams has_few_values
#' @noRd
as_thirds <- function(values) {
  if (!is.factor(values) && length(unique(values)) > 4) {
    third <- ceiling(3 * rank(values, na.last = "keep") / sum(!is.na(values)))
    present <- sort(unique(third))
    values <- factor(third, present, c("low", if (length(present) == 3) "middle", "high")[seq_along(present)])
  }
  factor(values)
}

#' Two features, with a phenotype's categories or thirds as colours and shapes
#' @param points A named list of the two features' values and the phenotype's.
#' @inheritParams pair_panel
#' @noRd
joint_panel <- function(points, title, overrides) {
  groups <- as_thirds(points[[3]])
  graphics::par(mar = c(3.2, 4, 3.8, 1))
  scatter_panel(
    points[[1]], points[[2]], list(xlab = names(points)[1], ylab = names(points)[2], main = title), overrides,
    colour = rep_len(group_colours, nlevels(groups))[groups], pch = rep_len(group_shapes, nlevels(groups))[groups]
  )
  top_legend(levels(groups))
}
