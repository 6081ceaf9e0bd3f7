# What a result keeps for its plots. `points` has the values of some features on a few thousand samples.
# `context` has, on those samples, any `z`, `subject` and `events`. A screen's `samples` can find them again:
#   kept      their places among the screen's samples
#   rows      for each side, the screen's samples among those of its data, which has `counts` of them
#   scaling   for each side of unscaled counts, the `factors` that bring a sample to the mean depth, and their `scale`
#   groups    of a screen of markers, for all its samples
#   options   the user's `features` and `assay`

#' The places of up to about `most` evenly spread samples. Each category of a phenotype gets an equal share.
#' @param phenotype One column of a variable.
#' @param most A whole number.
#' @noRd
plotted_rows <- function(phenotype, most = 2000) {
  evenly <- function(rows, most) rows[round(seq.int(1, length(rows), length.out = min(length(rows), most)))]
  if (!is.integer(phenotype) || length(phenotype) <= most) {
    return(evenly(seq_along(phenotype), most))
  }
  members <- split(seq_along(phenotype), phenotype)
  sort(unlist(lapply(members, evenly, ceiling(most / length(members))), use.names = FALSE))
}

#' Some values of a column, as numbers, dates or a factor
#' @param column One column of a variable.
#' @param rows An integer vector.
#' @noRd
plotted_values <- function(column, rows = plotted_rows(as.double(column))) {
  as_given(column[rows], column)
}

#' The `context` of a study's plots
#' @param study A list that may hold `z`, `subject` and `survival`.
#' @inheritParams plotted_values
#' @noRd
plot_context <- function(study, rows) {
  list(
    z = if (!is.null(study$z)) lapply(study$z, plotted_values, rows),
    subject = study[["subject"]][rows], events = study$survival[[2]][rows]
  )
}

#' Add to a screen's `about` all that its plots need
#' @inheritParams screen_table
#' @param rows The engine's list of columns.
#' @param sides A named list: for each column of `rows` that indexes features, which of the study's.
#'   A name that is not a column stands for the first feature.
#' @noRd
with_plot_data <- function(about, rows, study, sides) {
  is_single <- identical(study$features$y$count, 1L)
  phenotype <- study$groups[[1]] %||% if (is_single) read_columns(study$features$y, 1L, study$rows$y, TRUE)[[1]]
  scaling <- lapply(Filter(function(own) length(own$factors), study$depths), `[`, c("factors", "scale"))
  about$samples <- list(
    kept = plotted_rows(phenotype %||% as.double(study$rows$x), if (is.null(study$groups)) 3000 else 5000),
    rows = study$rows, counts = lapply(study$features, `[[`, "samples"), scaling = scaling,
    groups = study$groups[[1]], options = study$options,
    sides = if (is_single || !is.null(study$groups)) sides[names(sides) != "y"] else sides
  )
  about$context <- plot_context(study, about$samples$kept)
  first <- lapply(rows[intersect(names(sides), names(rows))], utils::head, 12)
  about$points <- read_points(first, study, sides, about$samples)
  if (!is.null(study$groups)) {
    about$dots <- read_dots(unique(rows$x[best_markers(rows, 5)]), study, about$samples)
  }
  about
}

#' For each row, a named list of its features' values
#' @param places A named list: for some of the `sides`, an integer vector of the rows' features.
#' @param samples A screen's `samples`.
#' @inheritParams with_plot_data
#' @noRd
read_points <- function(places, study, sides, samples) {
  rows <- seq_along(places$x)
  read <- function(column, side) {
    which <- places[[column]] %||% rep(1L, length(rows))
    values <- lapply(read_at_mean_depth(study, side, which, samples), plotted_values, samples$kept)
    stats::setNames(values, feature_names(study$features[[side]], which))
  }
  values <- if (length(rows)) unname(Map(read, names(sides), sides))
  lapply(rows, function(row) do.call(c, lapply(values, `[`, row)))
}

#' Some features as [read_again()] gives them, with counts brought to the mean depth
#' @inheritParams read_again
#' @inheritParams read_points
#' @noRd
read_at_mean_depth <- function(study, side, which, samples) {
  factors <- samples$scaling[[side]]$factors
  scale <- samples$scaling[[side]]$scale
  scaled <- function(own) {
    switch(scale$name,
      linear = own * factors,
      logarithm = {
        unscaled_share <- pmin(scale$pseudocount * exp(-own * scale$log_base), 1)
        own + log(factors + (1 - factors) * unscaled_share) / scale$log_base
      },
      root = own * sqrt(factors),
      asinh = asinh(sinh(own) * factors)
    )
  }
  lapply(read_again(study, side, which), function(own) if (is.null(factors) || is.integer(own)) own else scaled(own))
}

#' The rows of each group's best markers that are higher in it, up to 60 in all
#' @param rows A table or list with `y`, `auc` and `adj.p.value`, from the best on.
#' @param each A whole number.
#' @noRd
best_markers <- function(rows, each) {
  higher <- which(rows$auc > 0.5)
  places <- stats::ave(higher, rows$y[higher], FUN = seq_along)
  chosen <- higher[places <= each]
  utils::head(chosen[order(places[places <= each])], 60)
}

#' For some features, matrices of their `mean` in each group and of the `share` of it that is above zero,
#' and their `places`
#' @inheritParams read_at_mean_depth
#' @noRd
read_dots <- function(which, study, samples) {
  total <- function(values) c(rowsum(values + 0, samples$groups, na.rm = TRUE))
  summarise <- function(own) cbind(mean = total(own), share = total(own > 0)) / total(!is.na(own))
  # A few features at a time, since they are dense here.
  batches <- unname(split(which, seq_along(which) %/% ceiling(2^22 / length(samples$groups))))
  found <- do.call(c, lapply(batches, function(some) lapply(read_at_mean_depth(study, "x", some, samples), summarise)))
  names <- list(attr(samples$groups, "labels"), feature_names(study$features$x, which))
  as_table <- function(column) {
    matrix(as.double(unlist(lapply(found, function(own) own[, column]))), length(names[[1]]), dimnames = names)
  }
  dots <- list(mean = as_table("mean"), share = as_table("share"))
  c(dots, list(places = which))
}

#' The data of a screen, given again, as a study with the `places` of some rows' features
#' @param rows Some rows of the screen.
#' @inheritParams plot.dep_screen
#' @noRd
study_again <- function(rows, data) {
  about <- attr(rows, "about")
  samples <- about$samples
  if (is.null(samples)) {
    abort("This screen was made by rankdep 0.1.0, which did not note its samples. Screen again to use `data`.")
  }
  needed <- unique(unlist(samples$sides))
  data <- if (is.list(data) && !is.object(data)) data else list(data)
  if (length(data) != length(needed)) {
    abort("`data` must be the screen's ", if (length(needed) > 1) "two sets of features, in a list." else "`x`.")
  }
  layout <- feature_layout(samples$options)
  read <- function(own, j) suppressMessages(as_features(own, "data", layout$in_rows[j], layout$assays[[j]], "x"))
  study <- list(features = stats::setNames(Map(read, data, seq_along(data)), needed), rows = samples$rows)
  for (side in needed[unlist(lapply(study$features, `[[`, "samples")) != unlist(samples$counts[needed])]) {
    found <- study$features[[side]]$samples
    abort("`data` has ", counted(found, "sample"), ", not ", counted(samples$counts[[side]]), ".")
  }
  find <- function(column, side) {
    names <- feature_names(study$features[[side]])
    places <- rows[[paste0(column, ".index")]] %||% match(rows[[column]], names)
    is_lost <- is.na(places) | !mapply(identical, names[places], rows[[column]])
    if (any(is_lost)) abort("`data` lacks the feature ", quoted(rows[[column]][is_lost]), ".") else places
  }
  study$places <- Map(find, names(samples$sides), samples$sides)
  check_same_data(study, about)
  study
}

#' Refuse data whose values differ from those that the screen kept, as they do if the samples were reordered
#' @inheritParams screen_table
#' @noRd
check_same_data <- function(study, about) {
  kept <- about$points[[1]][1]
  places <- which(feature_names(study$features$x) == names(kept))
  again <- read_points(list(x = places), study, list(x = "x"), about$samples)
  if (length(places) == 0) {
    abort("`data` must include the screen's best feature, ", quoted(names(kept)), ", which shows that it is the same.")
  }
  if (!any(vapply(again, function(own) isTRUE(all.equal(own, kept)), NA))) {
    abort("`data` is not what was screened: the values of ", quoted(names(kept)), " differ, or are in another order.")
  }
}
