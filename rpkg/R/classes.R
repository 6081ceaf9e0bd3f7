# A class can give stored numbers any meaning, so only the known ones are read.

plain_classes <- c(
  "AsIs", "noquote", "glue", "character", "numeric", "integer", "double", "logical", "matrix", "array", "table",
  "labelled", "poly", "basis", "factor", "Date", "POSIXct", "POSIXlt", "difftime", "ITime", "Duration", "yearmon",
  "yearqtr", "Period", "by", "pillar_num", "units", "ts", "zoo", "data.frame"
)

#' A vector, matrix or data frame whose stored values are its true values
#' @param x What the user gave, or one column of it.
#' @inheritParams as_column
#' @noRd
true_values <- function(x, place) {
  if (!is.object(x)) {
    return(x)
  }
  check_readable(x, place)
  if (inherits(x, "integer64")) {
    from_integer64(x, place)
  } else if (inherits(x, "haven_labelled")) {
    from_labelled(x, place)
  } else if (inherits(x, "Rle")) {
    S4Vectors::decode(x)
  } else if (inherits(x, "DataFrame")) {
    as.data.frame(x, optional = TRUE)
  } else if (inherits(x, "zoo")) {
    values <- zoo::coredata(x)
    if (is.matrix(values)) `rownames<-`(values, row_labels(x)) else values
  } else if (is_matrix_class(x)) {
    as.matrix(x)
  } else if (inherits(x, "AsIs")) {
    true_values(`oldClass<-`(x, setdiff(oldClass(x), "AsIs")), place)
  } else if (inherits(x, plain_classes) && is_known_subclass(x)) {
    x
  } else {
    abort(
      place, " must hold numbers, dates or categories, not ", describe(x), ". ",
      "If it does, convert it with `as.numeric()`, `as.matrix()` or `factor()`."
    )
  }
}

#' Whether an object's own class is known, and not only a plain type that it ends with
#' @inheritParams true_values
#' @noRd
is_known_subclass <- function(x) {
  bare_types <- c("character", "numeric", "integer", "double", "logical", "matrix", "array")
  class(x)[1] %in% plain_classes || inherits(x, setdiff(plain_classes, bare_types))
}

#' Whether an object is a sparse or delayed matrix, which can be read in blocks
#' @inheritParams true_values
#' @noRd
is_matrix_class <- function(x) {
  isS4(x) && length(dim(x)) == 2 && inherits(x, c("Matrix", "Array"))
}

#' Refuse classes that look like numbers, and say what to pass
#' @inheritParams true_values
#' @noRd
check_readable <- function(x, place) {
  if (inherits(x, "dist")) {
    abort(
      place, " is a <dist> object, and distances are not samples. Pass the coordinates that they came from, ",
      "or those from `cmdscale()`."
    )
  }
  if (inherits(x, c("Surv", "Surv2"))) {
    abort(
      place, " is a <Surv> object. Censored times can only be the one `y` of `dep_test()` or `dep_screen()`: ",
      "as plain numbers they give false hits. See `?censoring`."
    )
  }
}

#' Refuse time series where samples are to be permuted
#' @param inputs A named list of what the user gave.
#' @noRd
check_exchangeable <- function(inputs) {
  is_series <- function(x) inherits(x, c("ts", "zoo", "tbl_ts")) || (is.data.frame(x) && any(vapply(x, is_series, NA)))
  for (name in names(inputs)[vapply(inputs, is_series, NA)]) {
    abort(
      "`", name, "` is a time series (<ts> or <zoo>). Shuffling ignores autocorrelation, so the p-value would be too ",
      "small. If its values are independent, as a good model's residuals are, pass them as plain numbers: ",
      "`as.numeric()`, or `unclass()` for several columns."
    )
  }
}

#' The doubles that bit64's integers stand for, whether or not that package is loaded
#' @inheritParams true_values
#' @noRd
from_integer64 <- function(x, place) {
  stored <- unclass(x)
  bytes <- writeBin(as.vector(stored), raw(), endian = "little")
  quarters <- matrix(readBin(bytes, "integer", 4 * length(stored), 2, signed = FALSE, endian = "little"), 4)
  high <- (quarters[4, ] - 65536 * (quarters[4, ] >= 32768)) * 65536 + quarters[3, ]
  low <- quarters[2, ] * 65536 + quarters[1, ]
  stored[] <- ifelse(high == -2^31 & low == 0, NA, high * 2^32 + low)
  if (sum(!duplicated(c(stored))) < sum(!duplicated(complex(real = high, imaginary = low)))) {
    abort(place, " has <integer64> values too large to tell apart as doubles. Subtract the smallest from them first.")
  }
  stored
}

#' The values of a column from SPSS, Stata or SAS, with the codes declared missing as `NA`
#' @inheritParams true_values
#' @noRd
from_labelled <- function(x, place) {
  values <- as.vector(unclass(x))
  range <- attr(x, "na_range")
  values[values %in% attr(x, "na_values")] <- NA
  if (!is.null(range)) {
    values[which(values >= range[1] & values <= range[2])] <- NA
  }
  labels <- attr(x, "labels", exact = TRUE)
  no_answer <- "^(.* )?(missing|refused|no answer|don t know|do not know|not applicable|n a)$"
  codes <- labels[grepl(no_answer, name_words(names(labels) %||% character())) & labels %in% values[!is.na(values)]]
  if (length(codes)) {
    abort(
      place, " has the code ", codes[[1]], ", labelled ", quoted(names(codes)[1]), ", which may mean missing. ",
      "Make it `NA`, or use `haven::as_factor()` to keep it as a category."
    )
  }
  values
}

#' Refuse a number that seems to stand for a missing value, such as -1 or -9 among genotypes
#' @param block A list as from [read_features()].
#' @param place A function from a feature's position in `block` to a string that names it.
#' @noRd
check_missing_codes <- function(block, place) {
  found <- value_of(.Call(wrap__find_missing_code, block))
  if (!is.null(found)) {
    abort(
      place(found[1]), " has the value ", found[2], ", which stands apart from the others and may mean missing. ",
      "Make it `NA`. If it is a real value, add ", abs(found[2]), " to all values, which leaves their ranks alone."
    )
  }
}
