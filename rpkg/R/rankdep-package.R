#' @keywords internal
#' @section Where to start:
#' * [dep_test()] tests whether two variables are related, and whether they still are given others.
#' * [dep_screen()] does so for every gene against a phenotype, or for all pairs of genes.
#' * Both take repeated samples from the same [subjects], and survival times with [censoring].
#' * [dep_shape()] says whether each gene rises, falls or turns.
#' * [dep_markers()] finds the genes that mark each group of cells. Counts are adjusted for [depth].
#' * [dep_cis()] maps QTLs, from a file that [open_genotypes()] opens.
#' * [rdc()], [chs()] and [dep_matrix()] measure how strong a relation is.
#' * [inputs] says how samples are matched, and which data are refused.
#'
#' @section Threads and seeds:
#' Tests and screens take `threads`. The default, which coefficients use too, is
#' `getOption("rankdep.threads")`, else the cores that the scheduler or cgroup allows, as
#' [parallelly::availableCores()] finds them at the first call: 2 under `R CMD check`, and 1 inside your
#' own forked or socket workers. [set.seed()] reproduces every call bit for bit on one kind of
#' processor, whatever the threads or workers.
#'
#' @section Conditions:
#' Errors have class `rankdep_error`, and one of `rankdep_error_input`, `rankdep_error_limit`,
#' `rankdep_error_worker` and `rankdep_error_engine`. Warnings have class `rankdep_warning`, and
#' messages `rankdep_message`.
#'
#' @section Limits:
#' Past these a call is refused, with class `rankdep_error_limit`, or `rankdep_error_input` for columns, `k` and `B`.
#' So is one that would pass the free memory, a cgroup's limit or `ulimit -v`.
#' A kernel's rank and the rows that pass `max_p` show only
#' during the work, so those refusals can come late.
#'
#' | What | At most |
#' |---|---|
#' | Samples | 50 million |
#' | Columns of one variable | 10,000 |
#' | Levels of a factor, for RDC and the multiscale test | 2,000 |
#' | The same for CHS given a continuous `z` | 64 |
#' | `k` | 10,000 |
#' | `B` | 100 million |
#' | Rank of a kernel (see `max_rank`) | 10,000, and 2^28 over the number of distinct rows |
#' | Terms of a `z` with both factors and continuous columns, for [dep_shape()] | 300 |
#' | Values of `x`, for [dep_select()] | 2^28 |
#' | Pairs from [cis_pairs()] | 500 million |
#' | Rows of a screen's result | 50 million |
#' | Pairs of a screen of all pairs | 8 trillion up to 1,400 samples, 7 billion with 50,000, and then 268 million |
#'
#' A screen takes fewer pairs with a continuous `z`, `subject` or a `Surv`.
#' @useDynLib rankdep, .registration = TRUE
"_PACKAGE"

#' Gene expression in acute lymphoblastic leukaemia
#'
#' The 2,000 most variable of the 12,625 probes in Bioconductor's ALL data, with its sample sheet:
#' 128 adults, on Affymetrix HG-U95Av2 arrays, normalised by RMA.
#'
#' @format A list of two, with the patients as row names in both.
#' * `expression`: a numeric matrix of 128 patients by 2,000 probes, on the log2 scale.
#' * `samples`: a data frame with `lineage` (B or T cell), `stage`, `subtype` (the molecular
#'   abnormality, or `NEG`), `age`, `sex`, `remission` and `relapse`. Some values are missing.
#' @source The Bioconductor package ALL 1.40.0, by Xiaochun Li, under the Artistic License 2.0,
#'   which also covers this extract. The data come from the Ritz Laboratory at the Dana-Farber
#'   Cancer Institute: Chiaretti, Li, Gentleman, Vitale, Vignetti, Mandelli, Ritz and Foa (2004),
#'   *Blood* 103(7). `data-raw/all_leukemia.R` in rankdep's sources makes the extract.
#' @examples
#' table(all_leukemia$samples$lineage)
#' boxplot(all_leukemia$expression[, "38319_at"] ~ all_leukemia$samples$lineage)
#' @docType data
#' @keywords datasets
#' @usage all_leukemia
#' @name all_leukemia
NULL

#' Gene expression in sorted blood cells
#'
#' UMI counts of 800 genes in 2,000 peripheral blood cells of one donor, which were sorted into ten
#' types before sequencing. The genes are the 150 with the most reads, the 350 that vary most, and a
#' random draw of those seen in at least 20 cells.
#'
#' @format A list of two, with the cells in the same order in both.
#' * `counts`: an integer matrix of 2,000 cells by 800 genes.
#' * `cells`: a data frame with each cell's `type`, and its `depth`: the total over all genes.
#' @source 10x Genomics' public data sets, under the Creative Commons Attribution 4.0 licence
#'   (<https://creativecommons.org/licenses/by/4.0/>), which also covers this extract: Zheng et al.
#'   (2017), *Nature Communications* 8, 14049. The cells and genes are a subset of `pbmc_facs` in the
#'   fastTopics package, by Peter Carbonetto and others. `data-raw/blood_cells.R` in rankdep's sources
#'   makes the extract.
#' @examples
#' boxplot(depth ~ type, blood_cells$cells, log = "y")
#' @docType data
#' @keywords datasets
#' @usage blood_cells
#' @name blood_cells
NULL
