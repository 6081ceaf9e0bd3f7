#' Screen many features for dependence
#'
#' Tests every feature of `x` against a phenotype, against every feature of a second matrix, or
#' against each other, with permutation p-values adjusted for their number.
#'
#' Each pair is tested as by [dep_test()], on the samples in which both are observed, and its p-value is
#' that of the single test, within `p.error`, unless the screen adjusts counts for [depth].
#' Features with the same pattern of ties share their permutations,
#' and most others need none, so a screen is far quicker than a loop over tests.
#'
#' With `method = "rdc"` all features share one random draw, and an unlucky draw can miss fine
#' patterns. The default method's score involves nothing random.
#'
#' @section Adjustment:
#' `adj.p.value` is over all tests made, whichever rows come back. When a screen of more than 65,536
#' pairs drops rows, it is never below [p.adjust()] on the full table. It is within 1% of that, except
#' that saddlepoint p-values far above the last row count as 1, which can raise values near 1.
#'
#' `"maxT"` gives Westfall and Young's step-down p-values from `B` permutations that all features
#' share. It controls the family-wise error within each `y` feature: with `pairs`, a gene's smallest
#' `adj.p.value` is its gene-level p-value. It needs a `y` or `pairs`.
#'
#' If nothing is significant at 5%, and too few samples, a small `B` or `p_min` would keep even a
#' perfect lone hit from passing, a warning gives the smallest possible p-value.
#'
#' @section Large screens:
#' Features are read a block at a time, so memory grows only with the rows that are kept. A file that
#' is stored by cell, as 10x's are, is first copied to [tempdir()], which needs room for it.
#'
#' With `BPPARAM`, each worker gets an even share of the pairs, and only the features that those need.
#' Local workers divide the machine's cores; a scheduler's job uses the cores that it was given.
#' Workers must be able to read any file that holds the features.
#'
#' With `checkpoint`, work is saved in a folder as it is finished. After an interruption, repeat the
#' call after the same [set.seed()], and it goes on from there, with any threads or workers. A folder
#' from other data, options, seed or version of rankdep is refused. Delete it once the result is saved.
#'
#' @inheritSection rdc Data
#' @param x The features: a matrix or data frame with samples in rows, a sparse `Matrix`, a
#'   `DelayedMatrix`, a file from [open_genotypes()], or a container: a `SummarizedExperiment`,
#'   `ExpressionSet`, `EList`, `DGEList` or Seurat object, which has features in rows.
#' @param y A vector or factor, for a row per feature of `x`; more features, in any of the forms of
#'   `x`, for all pairs between the two; or `NULL`, for each pair within `x`. With a container as
#'   `x`, a character vector can name columns of its sample sheet. It may be a `Surv`; see [censoring].
#' @param z A vector, factor, matrix or data frame to condition on (see [conditioning]), names in
#'   the sample sheet, or `NULL`.
#' @param method A string; see [dep_test()].
#' @param ... Options, by exact name:
#'   * the measure's own, and `B`, `tail`, `p_min`, `threads` and `detrend`, as in [dep_test()].
#'   * `features`: `"rows"` if matrices and data frames have features in rows. Two strings, such as
#'     `c("rows", "columns")`, set `x` and `y` apart.
#'   * `assay`: a string or number that picks a container's assay; or two, for `x` and `y`. The
#'     default is the first. For a Seurat object it names an assay, or a layer of the default one.
#'   * `depth`: with `"auto"`, counts and normalised counts are adjusted for sequencing [depth]. It may
#'     also be `TRUE`, `FALSE`, or a number for each sample.
#'   * `subject`: each sample's patient or donor, where they have several. See [subjects].
#'   * `BPPARAM`: a BiocParallel back end to spread the work over. The result is identical to a
#'     local run's.
#'   * `checkpoint`: a string, the path of a folder that all workers can see. It is made if need be.
#' @param pairs A matrix or data frame with two columns of feature names or indices, such as from
#'   [cis_pairs()], to test those pairs alone; or `NULL`.
#' @param adjust A string: one of [p.adjust.methods], or `"maxT"`.
#' @param max_p A number: return only rows with an unadjusted p-value up to this.
#' @param top A whole number: return at most this many rows.
#' @return A data frame of class `dep_screen`, sorted by `p.value` and then by effect size.
#'   * `x`, `y`: the features' names. If some are repeated or missing, `x.index` and `y.index` follow.
#'   * `n`, `statistic`, `estimate`, `p.value`, `p.error`, `p.type`: as in [dep_test()].
#'   * `spearman`: the rank correlation, for direction. For two categories it is positive if the second has
#'     more, in the order of `factor()`. For more categories it is `NA`.
#'   * `resolution`: for the multiscale test, how much detail in `x` and in `y` scored best. `"1x1"` is a
#'     steady trend, and `"2x1"` allows one bend in `x`. It is not a shape: see [dep_shape()].
#'   * `auc`, `difference`: against a `y` with two values, the chance that a sample of the second group has more
#'     than one of the first (ties count half), and the second's mean less the first's, in the data's units. Raw
#'     counts, transformed or not, are brought to the mean depth for these, and nothing is adjusted for `z`.
#'   * `hazard.ratio`: against a `Surv`; see [censoring].
#'   * `adj.p.value`: see Adjustment.
#'   * `status`: `"ok"`, or why a feature could not be tested. Against a phenotype such a feature
#'     keeps its row, last; among pairs it is counted in a message.
#'
#'   A container's feature annotation follows these. A name that a screen may use itself gets `x.` or `y.` in front.
#' @examples
#' set.seed(1)
#' genes <- all_leukemia$expression
#' patients <- all_leukemia$samples
#' head(dep_screen(genes, patients$lineage))
#'
#' # Within lineage, so that the B/T split does not explain every hit
#' dep_screen(genes[, 1:300], z = patients$lineage, method = "rdc", top = 5)
#' @export
dep_screen <- function(x, y = NULL, z = NULL, method = c("auto", "multiscale", "rdc", "chs"), ...,
                       pairs = NULL, adjust = "BH", max_p = 1, top = Inf) {
  options <- list(...)
  check_exchangeable(list(x = x, y = y, z = z))
  label <- short_label(substitute(y))
  study <- as_study(list(x = x, y = y, z = z, subject = options[["subject"]]), options, label, takes_censored = TRUE)
  check_subjects_in_z(list(y = study$survival), study)
  outcome <- if (!is.null(study$survival)) column_features(study$survival[1], study$outcome, NULL)
  pairs <- pair_indices(pairs, study$features$x, study$features$y %||% outcome %||% study$features$x)
  study <- with_subjects(with_depth(study, options), options, pairs)
  scheme <- study_scheme(scheme_of(study$given, method, options), study[["subjects"]]$scheme$name, study)
  options <- conditional_options(options, scheme)
  measure <- measure_options(scheme$method, options, c(screen_option_names, "subject"))
  selection <- selection_options(adjust, max_p, top)
  if (is.null(y) && is.null(pairs) && study$features$x$count < 2) {
    abort("`x` must have at least 2 features when there is no `y`, not 1.")
  }
  settings <- list(measure = draw_weights(measure))
  settings$null <- null_options(options)
  request <- list(selection = selection, pairs = pairs, two_groups = if (study$has_two_groups) TRUE)
  found <- run_screen(c(settings, request), study, options)

  if (!is.null(outcome)) {
    study$features$y <- outcome
    study$rows$y <- seq_along(study$rows$x)
  }
  if (found$tests == 0 && !is.null(study$features$y)) {
    check_subjects_in_z(list(y = read_again(study, "y", 1L)), study)
  }
  inform_informative(found$informative, length(study$rows$x), scheme, about_depth(study)$method)
  about <- about_screen(found, settings, selection, scheme, study)
  about$shapes <- shapes_of_hits(found$rows, study, options)
  screen <- screen_table(found, study, about)
  warn_if_too_coarse(screen, about)
  screen
}

#' Check which rows a screen is to return
#' @inheritParams dep_screen
#' @noRd
selection_options <- function(adjust, max_p, top) {
  list(
    adjust = check_choice(adjust, "adjust", c(stats::p.adjust.methods, "maxT")),
    max_p = check_number(max_p, "max_p", 1e-300, 1),
    top = check_number(top, "top", 1, Inf, whole = TRUE)
  )
}

#' Warn if nothing is significant, and the design, `B` or a floor would hide even a perfect hit
#' @param screen A screen's table.
#' @param about A list from [about_screen()].
#' @noRd
warn_if_too_coarse <- function(screen, about) {
  level <- 0.05
  factor <- switch(about$adjust,
    none = ,
    maxT = 1,
    BY = about$tests * (digamma(about$tests + 1) - digamma(1)),
    about$tests
  )
  least_drawn <- if (!about$tail || about$adjust == "maxT") 1 / (about$B + 1) else 0
  least <- max(about$least_p, if (about$adjust == "maxT") least_drawn)
  if (about$tests == 0 || least * factor <= level * (1 + 1e-9) || any(screen$adj.p.value <= level, na.rm = TRUE)) {
    return()
  }
  advice <- if (least == least_drawn) {
    paste0(
      "`B` = ", counted(about$B), " is too small. Set `B = ", format(ceiling(factor / level) - 1, scientific = FALSE),
      "` or more", if (about$adjust != "maxT") ", or `tail = TRUE`", "."
    )
  } else if (about$tail && least %in% about$p_min) {
    paste0("That is the floor. Set `p_min` below ", format(level / factor, digits = 2), ".")
  } else {
    "The design allows too few permutations, so only more samples or fewer tests can help."
  }
  warn(
    "The smallest possible p-value is ", format(least, digits = 3), ", so a lone hit among ",
    counted(about$tests, "test"), " can never pass the adjustment at 5%. ", advice
  )
}
