#' Print, summarise and subset a screen
#'
#' A screen prints its counts and its first rows. `summary()` gives the counts at several levels, and
#' how the p-values were found. A subset of the rows is still a screen, which remembers how many tests
#' were made; a subset that drops one of the screen's own columns is a plain data frame. The result
#' of binding or joining tables has no counts, because one screen's no longer describe its rows.
#'
#' Where `top`, `max_p` or subsetting may have dropped significant rows, their count is a lower bound.
#'
#' @param x,object A result of [dep_screen()] or `dep_screen_joint()`.
#' @param n A whole number: how many rows to print.
#' @param digits A whole number of significant digits.
#' @param level A number, or for `summary()` several: the largest `adj.p.value` that counts as significant.
#' @param ... For `[`, the indices. Otherwise ignored.
#' @return `print()` gives `x`, invisibly. `summary()` gives a list of class `summary.dep_screen`:
#'   `tests` and `skipped` count the whole screen, and `significant`, `p.type` and (of the rows
#'   significant at the last level) `shape` and `resolution` count the rows at hand. Shapes are as from [dep_shape()],
#'   for up to 5,000 rows with an adjusted p-value up to 0.05, and fewer with many samples.
#' @seealso [plot.dep_screen()], [tidy.dep_test()]
#' @examples
#' set.seed(1)
#' screen <- dep_screen(all_leukemia$expression, all_leukemia$samples$sex)
#' screen
#' summary(screen)
#' screen[screen$adj.p.value < 0.01, c("x", "p.value")]
#' @export
print.dep_screen <- function(x, n = 10, digits = 3, level = 0.05, ...) {
  n <- check_number(n, "n", 0, Inf, whole = TRUE)
  level <- check_number(level, "level", 0, 1)
  if (is_whole_screen(x)) {
    about <- attr(x, "about")
    found <- count_significant(x, level)
    writeLines(c(
      screen_heading(x),
      paste0(
        counted(about$tests), " tested, ", counted(about$skipped), " skipped, ", if (!found$complete) "at least ",
        counted(found$count), " significant (", adjustment_label(about$adjust), " <= ", format(level), ")"
      )
    ))
  }
  print_first_rows(x, n, digits)
  invisible(x)
}

#' Print a result's first rows, and count the others
#' @inheritParams print.dep_screen
#' @noRd
print_first_rows <- function(x, n, digits) {
  shown <- as_plain_table(utils::head(x, n))
  if (nrow(shown) > 0) {
    # One tiny p-value must not pad all the others with its digits.
    for (name in grep("p[.]value$", names(Filter(is.numeric, shown)), value = TRUE)) {
      shown[[name]] <- vapply(shown[[name]], format, "", digits = digits)
    }
    print(shown, digits = digits)
  }
  if (nrow(x) == 0 || nrow(x) > n) {
    rest <- paste0("... and ", counted(nrow(x) - n, "more row"), "; `print(x, n = Inf)` shows all.")
    writeLines(if (nrow(x) == 0) "No rows." else rest)
  }
}

#' @rdname print.dep_screen
#' @export
summary.dep_screen <- function(object, level = c(0.001, 0.01, 0.05), ...) {
  if (!is_whole_screen(object)) {
    return(summary(as_plain_table(object)))
  }
  if (length(level) == 0) {
    check_number(level, "level", 0, 1)
  }
  level <- vapply(level, check_number, 0, "level", 0, 1)
  about <- attr(object, "about")
  hits <- which(object$adj.p.value <= level[length(level)])
  summary <- list(
    heading = screen_heading(object), adjust = about$adjust, tests = about$tests, skipped = about$skipped,
    rows = nrow(object),
    significant = do.call(rbind, lapply(level, function(own) data.frame(level = own, count_significant(object, own)))),
    p.type = table(factor(object$p.type, intersect(p_types, object$p.type))),
    shape = count_shapes(object[hits, ]),
    resolution = if (about$method == "multiscale") sort(table(object$resolution[hits]), decreasing = TRUE)
  )
  structure(summary, class = "summary.dep_screen")
}

#' How many of some rows have each shape, among those that the screen named, or `NULL`
#' @inheritParams as_plain_table
#' @noRd
count_shapes <- function(screen) {
  named <- attr(screen, "about")$shapes
  key <- function(rows) paste(rows$x, rows$y, rows$statistic, sep = "\n")
  shapes <- named$shape[match(key(screen[screen$statistic %in% named$statistic, ]), key(named), 0)]
  if (length(shapes)) sort(c(table(shapes)), decreasing = TRUE)
}

#' Print a screen's counts
#' @param x A result of [summary.dep_screen()].
#' @param ... Ignored.
#' @noRd
#' @export
print.summary.dep_screen <- function(x, ...) {
  listed <- function(counts) paste(vapply(counts, counted, ""), names(counts), collapse = ", ")
  found <- x$significant
  writeLines(c(
    x$heading,
    paste0(counted(x$tests), " tested, ", counted(x$skipped), " skipped, ", counted(x$rows, "row"), " here"),
    paste0(
      adjustment_label(x$adjust), " <= ", format(vapply(found$level, format, "")), ": ",
      ifelse(found$complete, "", "at least "), counted(found$count)
    ),
    if (length(x$p.type)) paste("P-values:", listed(x$p.type)),
    if (length(x$shape)) {
      hits <- if (sum(x$shape) < found$count[nrow(found)]) paste(counted(sum(x$shape)), "of the hits") else "the hits"
      paste0("Shapes of ", hits, ": ", listed(x$shape))
    },
    if (length(x$resolution)) {
      paste("Resolutions of the hits:", paste0(names(x$resolution), " (", counted(x$resolution), ")", collapse = ", "))
    }
  ))
  invisible(x)
}

#' @rdname print.dep_screen
#' @export
`[.dep_screen` <- function(x, ...) {
  part <- NextMethod()
  if (!is.data.frame(part)) {
    return(part)
  }
  attr(part, "about") <- attr(x, "about")
  if (is_whole_screen(part)) part else as_plain_table(part)
}

#' Bind screens as plain data frames
#' @param ... Data frames.
#' @noRd
#' @export
rbind.dep_screen <- function(...) {
  # The counts of one screen would be wrong for several.
  bind_as_plain(list(...), "dep_screen")
}

#' Bind tables by rows, with those of one class as plain data frames
#' @param parts A list of tables.
#' @param class A string.
#' @noRd
bind_as_plain <- function(parts, class) {
  do.call(rbind, lapply(parts, function(part) if (inherits(part, class)) as_plain_table(part) else part))
}

#' The result of a dplyr verb, which is a screen only if its rows are still the screen's
#' @param data,template Data frames: the result, and the screen that it came from.
#' @noRd
#' @exportS3Method dplyr::dplyr_reconstruct
dplyr_reconstruct.dep_screen <- function(data, template) { # nolint: object_name_linter, object_length_linter.
  table <- NextMethod()
  # Only a join or a binding brings columns or rows from elsewhere, and the screen's counts say nothing of those.
  if (all(names(table) %in% names(template)) && is_whole_screen(table)) table else `attr<-`(table, "about", NULL)
}

#' A screen stays one when `mutate()` adds columns
#' @param data A screen's table.
#' @param cols A named list of columns.
#' @noRd
#' @exportS3Method dplyr::dplyr_col_modify
dplyr_col_modify.dep_screen <- function(data, cols) { # nolint: object_name_linter.
  structure(dplyr::dplyr_col_modify(as_plain_table(data), cols), class = class(data), about = attr(data, "about"))
}

#' A screen as a plain data frame
#' @param screen A screen's table.
#' @noRd
as_plain_table <- function(screen) {
  attr(screen, "about") <- NULL
  class(screen) <- "data.frame"
  screen
}

#' Whether a table is of pairs of features against a phenotype
#' @inheritParams as_plain_table
#' @noRd
is_joint_screen <- function(screen) {
  all(c("w", "r.squared") %in% names(screen))
}

#' Whether a table still has a screen's settings, the columns that its methods read, and no rows from elsewhere
#' @inheritParams as_plain_table
#' @noRd
is_whole_screen <- function(screen) {
  own <- if (is_joint_screen(screen)) c("w", "r.squared") else c("y", "spearman")
  needed <- c("x", own, "statistic", "p.value", "p.type", "adj.p.value")
  !is.null(attr(screen, "about")) && all(needed %in% names(screen)) && has_own_rows(screen)
}

#' Refuse a table that is no longer one screen
#' @inheritParams as_plain_table
#' @param user A string: the function that needs one.
#' @noRd
check_whole_screen <- function(screen, user) {
  if (!is_whole_screen(screen)) {
    abort("`x` is no longer one screen: it has lost columns or gained rows. ", user, " needs one.")
  }
}

#' Whether each row is one that the screen returned, at most once
#' @inheritParams as_plain_table
#' @noRd
has_own_rows <- function(screen) {
  returned <- attr(screen, "about")$returned$statistic
  if (identical(screen$statistic, returned)) {
    return(TRUE)
  }
  found <- match(screen$statistic, returned)
  !anyNA(found) && all(tabulate(found, length(returned)) <= tabulate(match(returned, returned), length(returned)))
}

#' Whether the tested rows are the best of all tests, with none missing between them
#' @inheritParams as_plain_table
#' @noRd
holds_best_rows <- function(screen) {
  about <- attr(screen, "about")
  returned <- about$returned$p.value
  is_filtered <- (about$max_r2 %||% 1) < 1 || (about$min_rdc %||% 0) > 0
  own <- sort(screen$p.value)
  is_filtered <- is_filtered || (isTRUE(about$by_group) && is_cut_by_top(screen))
  (!is_filtered || length(returned) == about$tests) && identical(own, returned[seq_along(own)])
}

#' Whether `top` may have dropped rows
#' @inheritParams as_plain_table
#' @noRd
is_cut_by_top <- function(screen) {
  about <- attr(screen, "about")
  (about$most_in_a_group %||% sum(!is.na(about$returned$p.value))) >= about$top
}

#' The `count` of significant rows, and whether it is `complete` for the whole screen
#' @inheritParams as_plain_table
#' @param level A number.
#' @noRd
count_significant <- function(screen, level) {
  about <- attr(screen, "about")
  adjusted <- screen$adj.p.value[!is.na(screen$p.value)]
  count <- sum(adjusted <= level)
  is_uncut <- length(adjusted) == sum(!is.na(about$returned$p.value)) && !is_cut_by_top(screen)
  reaches_level <- count < length(adjusted) || (is_uncut && about$max_p >= level)
  # Max-T adjusts within each y, so a later row can be significant when an earlier one is not.
  has_all <- length(adjusted) == about$tests || (reaches_level && about$adjust != "maxT")
  list(count = count, complete = has_all && holds_best_rows(screen))
}

#' A screen's method and settings, and its conditioning if any, as lines of text
#' @inheritParams as_plain_table
#' @noRd
screen_heading <- function(screen) {
  about <- attr(screen, "about")
  name <- if (about$method == "multiscale") "Multiscale" else statistic_name(about$method)
  c(
    paste0(
      name, if (is_joint_screen(screen)) " joint", " screen",
      if (isTRUE(about$by_group)) " of each group against the rest",
      if (length(about$parameter)) paste0(" (", format_settings(about$parameter), ")")
    ),
    if (about$scheme != "free") sub(":", "", sub("^(.)", "\\U\\1", describe_scheme(about), perl = TRUE)),
    depth_lines(about$depth)
  )
}

#' What a method's statistic is called
#' @param method A string.
#' @noRd
statistic_name <- function(method) {
  c(multiscale = "Multiscale score", rdc = "RDC", chs = "CHS")[[method]]
}

#' What a screen's `adj.p.value` is called
#' @param adjust A string: the screen's `adjust`.
#' @noRd
adjustment_label <- function(adjust) {
  if (adjust == "none") "unadjusted p" else paste0(adjust, "-adjusted p")
}
