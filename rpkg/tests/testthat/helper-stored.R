# All that users see of a stored result.
shown_for <- function(result, new_data) {
  withr::local_options(width = 200)
  printed <- function(value) utils::capture.output(print(value))
  panels <- if (inherits(result, "dep_screen")) list("qq", "nonlinear", "hits")
  drawn <- lapply(panels, function(which) drawn_text(plot(result, which)))
  shown <- list(printed = printed(result), drawn = c(list(drawn_text(plot(result))), drawn))
  if (inherits(result, "rdc_fit")) {
    return(c(shown, list(scores = predict(result, x = new_data$x, y = new_data$y))))
  }
  tables <- lapply(list(generics::tidy(result), generics::glance(result)), as.data.frame)
  c(shown, list(summary = printed(summary(result)), tables = tables))
}

# The panels of hits keep their names and p-values, but a release may turn them, which moves the ticks.
without_layout <- function(shown) {
  if (length(shown$drawn) == 4) {
    shown$drawn[[4]] <- sort(grep("^[-0-9.]+$", shown$drawn[[4]], value = TRUE, invert = TRUE))
  }
  shown
}
