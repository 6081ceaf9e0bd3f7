#' Counts and sequencing depth
#'
#' A deeper library has more of every gene. Normalising does not end that: a count of 1 becomes a
#' function of depth, and a test that sees any shape finds it. So screens adjust for depth by default.
#' A message and the printed result say when they did.
#'
#' @section The option `depth`:
#' * `"auto"` adjusts the counts in a container, such as a `DGEList` or a Seurat object, and any matrix that is
#'   plainly counts or normalised counts. Genotypes, scores and arrays are left alone. Where it cannot tell,
#'   and it matters, it stops and asks. Logarithms with no counts behind them pass for arrays, which must be
#'   normalised already.
#' * `TRUE` adjusts also where `"auto"` is in doubt, and stops if the values show no depth. `FALSE` never adjusts.
#' * A number for each sample, or the name of such a column in the sample sheet, gives the depths.
#'
#' The raw counts are recovered from CPM, log CPM and log-normalised values, so all of these give the same
#' tests. Counts under a logarithm, a square root or `asinh()` are recovered too. Finding the depth takes at least
#' 20 features, so for fewer, give the depths. Give them also for TPM or scaled values, where they act as a
#' covariate. A single test does not adjust: put the log depth in `z`.
#'
#' @section How deep a sample is:
#' A container's size factors are used, unless they only repeat the totals.
#' Otherwise bulk samples get median ratios, and
#' others their total count, less any feature that holds over 5% of all reads and adds to the total, as
#' haemoglobin does. So pass all genes, and choose among them with `pairs`, or give the depths that you had
#' before you took a subset. A sample does not count as shallower for genes that are `NA` in it. But compare
#' batches that share under half of their genes on those alone.
#'
#' @section What is done:
#' * **Cells, microbes and other sparse counts** are compared only with samples of like depth. The
#'   question is then whether a gene tells more than depth does. A group that is much deeper than the
#'   rest therefore has fewer markers than edgeR or a rank-sum test finds. And if one batch was merely
#'   sequenced less deeply, its cells are larger than others of their depth, and genes that follow a
#'   cell's size differ. Put the batch in `z`. If it is the group that you test, downsample the deeper
#'   batch first, or keep only hits with a `log2fc` well away from 0.
#' * **Bulk counts** are each replaced by their quantile, given the sample's size, in a negative binomial
#'   distribution. Groups then need not overlap in depth.
#'
#' Both draw random numbers: to drop a few reads of the deeper samples, and to break ties. These follow
#' from the counts, so the same data give the same result. Another order of the samples changes the
#' p-values a little.
#'
#' Depth combines with any `z`. With many cells, a `z` of categories is far quicker than a continuous one.
#' @name depth
#' @seealso [dep_markers()], `vignette("single-cell")`
#' @examples
#' set.seed(1)
#' sizes <- exp(rnorm(300, 7, 0.5))
#' counts <- matrix(rpois(300 * 50, outer(sizes, exp(rnorm(50, -7)))), 300)
#' normalised <- log1p(counts / sizes * 1e4)
#' print(dep_screen(normalised), n = 0)
#' print(dep_screen(normalised, depth = FALSE), n = 0)
NULL

#' Whether `depth` gives numbers or names them, and is not a rule
#' @param depth What the user gave as `depth`, or `NULL`.
#' @param is_container A flag: whether `x` has a sample sheet.
#' @noRd
gives_depths <- function(depth, is_container) {
  if (is.null(depth) || identical(depth, "auto") || isTRUE(depth) || isFALSE(depth)) {
    return(FALSE)
  }
  is_name <- is_container && is.character(depth) && length(depth) == 1
  if (!is_name && !(is.numeric(depth) && NCOL(depth) == 1 && length(depth) > 1)) {
    abort("`depth` must be \"auto\", TRUE, FALSE or a number for each sample, not ", describe(depth), ".")
  }
  TRUE
}

#' Add to a study what its sides show of depth
#'
#' By side, `depths` has the surveys that call for an adjustment, and `without_depth` those that found no need.
#' `given` is `z` with the depths that act as covariates.
#' @param study A list from [as_study()].
#' @param options A list that may hold `depth` and `threads`.
#' @param asks A flag: whether to stop where depth is in doubt and matters.
#' @noRd
with_depth <- function(study, options, asks = TRUE) {
  depth <- options[["depth"]] %||% "auto"
  survey <- function(side, rule, ...) survey_depth(study, side, rule, options[["threads"]], ...)
  main <- names(study$features)[1]
  sides <- if (!isFALSE(depth)) names(Filter(may_be_counts, study$features))
  found <- lapply(stats::setNames(nm = setdiff(sides, if (!is.null(study$sizes)) main)), survey, "auto")
  with_verdict <- function(verdicts) Filter(function(own) own$verdict %in% verdicts, found)
  if (isTRUE(depth)) {
    forced <- names(with_verdict(names(depth_doubts)))
    forced <- if (length(c(forced, with_verdict(names(depth_methods))))) forced else main
    found[forced] <- lapply(forced, survey, "always")
  } else if (!is.null(study$sizes)) {
    found[[main]] <- survey(main, "always", sizes = study$sizes)
  }
  study$depths <- with_verdict(names(depth_methods))
  study$without_depth <- with_verdict("ignore")
  for (own in if (asks && length(study$depths) == 0) with_verdict(names(depth_doubts))) {
    if (does_depth_matter(own$log_sizes, study, own$side)) {
      abort(
        "Sequencing depth could give false hits, but ", own$source, " ", depth_doubts[[own$verdict]], ". Give `depth` ",
        "a number for each sample. Or set it to TRUE to take depth from the data, or to FALSE to test them as they are."
      )
    }
  }
  if (identical(depth, "auto") && length(study$depths)) {
    inform(paste0(depth_lines(about_depth(study)), ".", collapse = " "), " See `?depth`.")
  }
  study$given <- c(study$z, unname(lapply(with_verdict("covariate"), `[[`, "log_sizes")))
  study$given <- if (length(study$given)) study$given
  study
}

#' Whether features are worth a look for depth
#' @param features A list from [as_features()].
#' @noRd
may_be_counts <- function(features) {
  (features$count >= 4 || !is.null(features$assay)) && !inherits(features$data, "genotype_file")
}

depth_methods <- c(
  strata = "compared among samples of like depth", quantiles = "as quantiles given each sample's size",
  covariate = "with log depth as a covariate"
)
depth_doubts <- c(
  scores = "may hold counts or other measurements",
  `few features` = "has too few features for their total to be the depth",
  unreadable = "may hold normalised values whose counts cannot be found, such as TPM"
)

#' What the engine makes of one side's depth
#' @inheritParams with_depth
#' @param side A string: the side's name.
#' @param rule A string: `"auto"`, `"always"` or `"never"`.
#' @param threads What the user gave as `threads`, or `NULL`.
#' @param sizes A double vector on the study's samples, or `NULL`.
#' @noRd
survey_depth <- function(study, side, rule, threads, sizes = study$features[[side]]$sizes[study$rows[[side]]]) {
  features <- study$features[[side]]
  alone <- list(features = list(x = features), rows = list(x = study$rows[[side]]))
  assay <- tolower(features$assay %||% "")
  arguments <- list(
    rule = rule, sizes = sizes, is_counts = grepl("count", assay) && !grepl("log|norm|cpm|tpm|scale", assay),
    is_for_pairs = identical(names(study$features), "x") && is.null(c(study$groups, study$survival))
  )
  found <- run_engine("depth", c(study_arguments(alone), arguments), threads, readers = list(x = study$readers[[side]]))
  found$side <- side
  found$source <- paste0("`", features$argument %||% side, "`")
  if (nzchar(assay)) {
    found$source <- paste("the assay", quoted(features$assay), "of", found$source)
  }
  found
}

#' What a result keeps of its adjustment: a data frame with a row for each side, or `NULL`
#' @inheritParams with_depth
#' @noRd
about_depth <- function(study) {
  row <- function(own) data.frame(source = own$source, normalised = own$is_normalised == 1, method = own$verdict)
  do.call(rbind, lapply(Filter(function(own) own$verdict != "ignore", study$depths), row))
}

#' That as lines of text
#' @param about A data frame from [about_depth()], or `NULL`.
#' @noRd
depth_lines <- function(about) {
  what <- ifelse(about$method == "covariate", "", ifelse(about$normalised, "the counts behind ", "the counts in "))
  paste0("Adjusted for depth: ", what, about$source, ", ", depth_methods[about$method], recycle0 = TRUE)
}

#' Whether depth could make the features of a study dependent
#'
#' It could if `z` neither holds it nor explains it and, against other features, if some of those follow it.
#' @param depths A numeric vector: the log of each sample's depth.
#' @inheritParams survey_depth
#' @noRd
does_depth_matter <- function(depths, study, side) {
  as_term <- function(column) if (is.integer(column)) factor(column) else outer(rank(column), 1:3, `^`)
  terms <- lapply(Filter(function(column) length(unique(column)) > 1, unname(study$z)), as_term)
  design <- do.call(cbind, c(list(rep(1, length(depths))), lapply(terms, function(term) stats::model.matrix(~term))))
  left <- function(values) stats::lm.fit(design, values)$residuals
  is_even <- function() stats::sd(left(depths)) < 0.05 || stats::sd(left(rank(depths))) < 0.02 * length(depths)
  is_depth <- function(column) is.double(column) && abs(stats::cov(scale(rank(column)), scale(rank(depths)))) > 0.7
  if (length(depths) < 3 || is_even() || isTRUE(any(vapply(study$z, is_depth, NA)))) {
    return(FALSE)
  }
  other <- setdiff(names(study$features), c(side, "w"))
  if (is.null(study$groups) && length(other) == 0) {
    return(TRUE)
  }
  other <- utils::tail(other, 1)
  some <- function(count) unique(round(seq(1, count, length.out = 30)))
  partners <- study$groups %||% read_again(study, other, some(study$features[[other]]$count))
  settings <- list(measure = measure_options("multiscale", list()), null = with_seed(1, null_options(list(B = 999))))
  test <- function(y) {
    rows <- which(!is.na(y))
    variables <- lapply(Filter(length, list(x = list(depths), y = list(y), z = study$z)), take_rows, rows)
    if (length(rows) > 2) run_engine("test", c(variables, settings))$p.value
  }
  any(unlist(lapply(partners, test)) <= 0.05 / length(partners))
}
