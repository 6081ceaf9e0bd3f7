#' Print a test
#'
#' Tiny p-values are shown in full, and with `<` if they are only an upper bound. The last lines say how the
#' p-value was found, and which samples were compared.
#'
#' @param x A result of [dep_test()].
#' @param digits A whole number of significant digits.
#' @param ... Ignored.
#' @return `x`, invisibly.
#' @examples
#' print(dep_test(cars$speed, cars$dist), digits = 3)
#' @export
print.dep_test <- function(x, digits = 4, ...) {
  values <- c(x$statistic, x$parameter)
  values <- paste(names(values), "=", vapply(values, format, "", digits = digits))
  relation <- if (identical(x$p.type, "floor")) "<" else "="
  p_value <- paste(
    "p-value", relation, format(x$p.value, digits = if (identical(x$p.type, "exact")) digits else min(digits, 3))
  )
  writeLines(c(
    "", paste0("\t", x$method), "",
    paste0("data:  ", x$data.name),
    paste(c(values, paste("n =", x$n), p_value), collapse = ", "),
    if (!is.na(x$p.value)) {
      c(
        paste("canonical correlation:", format(unname(x$estimate), digits = digits)),
        describe_hazard_ratio(x, digits),
        if (!is.null(x$resolution)) {
          paste0("resolution: ", counted(x$resolution[1], "function"), " of x by ", x$resolution[2], " of y")
        },
        describe_shape(x$shape, digits),
        paste("p-value:", describe_precision(x)),
        describe_scheme(x)
      )
    },
    ""
  ))
  invisible(x)
}

#' A test's hazard ratio as a line of text that says what it compares, if it has one
#' @inheritParams describe_precision
#' @inheritParams print.dep_test
#' @noRd
describe_hazard_ratio <- function(test, digits) {
  if (!is.null(test$hazard.ratio)) {
    values <- levels(factor(test$points[[1]]))
    compared <- if (length(values) == 2) paste("x =", values[2], "to x =", values[1]) else "upper half of x to lower"
    paste0("hazard ratio, ", compared, ": ", format(test$hazard.ratio, digits = digits))
  }
}

#' A test's shape as a line of text, if it has one
#' @param shape A list from [shape_of_test()], or `NULL`.
#' @inheritParams print.dep_test
#' @noRd
describe_shape <- function(shape, digits) {
  if (!is.null(shape)) {
    turn <- if (!is.na(shape$turn)) paste0(" at ", shape$along, " = ", format(shape$turn, digits = min(digits, 3)))
    paste0("shape of ", setdiff(c("x", "y"), shape$along), " along ", shape$along, ": ", shape$shape, turn)
  }
}

#' How a test's p-value was got, and how precise it is
#' @param test A result of [dep_test()].
#' @noRd
describe_precision <- function(test) {
  error <- paste0("; standard error of log2(p) ", format(test$p.error, digits = 2))
  is_least <- test$p.value <= 1 / (test$B + 1)
  switch(test$p.type,
    exact = paste("exact, from all", counted(test$B, "possible table")),
    sampled = paste0(
      "sampled from ", counted(test$B, "permutation"), if (is_least) ", and the least they can show" else error
    ),
    tail = paste0("tail estimate by multilevel splitting", error),
    saddlepoint = paste0("saddlepoint approximation", error),
    floor = "a floor; the tail was followed no further (see `p_min`)"
  )
}

#' Which samples were exchanged, and whether that null is exact
#' @param result A test, or a screen's list from [about_screen()].
#' @noRd
describe_scheme <- function(result) {
  subjects <- if (!is.null(result$subjects)) counted(result$subjects, "subject")
  what <- switch(result$scheme,
    free = "permuted: all samples",
    strata = paste("permuted: within", counted(result$strata), "strata of z"),
    adjusted = "permuted: samples adjusted for z",
    matched = paste0(
      "permuted: within blocks matched on z", if (result$strata > 1) paste(", in", counted(result$strata), "strata")
    ),
    `between subjects` = paste0("permuted: ", subjects, ", each as a whole"),
    `within subjects` = paste("flipped: the signs of the effects within", subjects),
    `risk sets` = paste0(
      "compared: those at risk at each of ", counted(result$events, "event"), if (length(subjects)) " in ", subjects
    )
  )
  paste(what, if (result$exact) "(exact null)" else "(approximate null)")
}
