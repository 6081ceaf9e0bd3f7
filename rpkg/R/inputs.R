#' How data are read
#'
#' Every function reads its data by the same rules. Where data could mean two things, and a guess
#' could give a wrong answer, the call stops and says what to pass.
#'
#' @section Which sample is which:
#' Inputs that name their samples are matched by name, with a message if that moves any. The
#' exception is [rdc()], which goes by position and warns.
#'
#' * Names may differ in case, separators, blanks, leading zeros, a prefix or a suffix, as long as that
#'   pairs them one to one: `Pt-01` is `pt_1` and `Pt-01.bam`.
#' * Names that overlap in part, or not at all, are an error. To go by position, remove one side's
#'   names with `unname()` or `rownames(x) <- NULL`.
#' * Row numbers left by sorting or subsetting are not names. Nor are `V1`, `V2` and so on, or the repeated
#'   names that `codes[answers]` gives. Numbers do count if both sides have the same ones and they are too
#'   large to be row numbers, as patient numbers are. Where numbers could be either, a message says so.
#' * An input without names goes by position. If the named ones disagree in order it could follow
#'   either, which is an error.
#' * With a genotype file, and in [dep_cis()], the inputs may overlap in part. The samples that all of them
#'   have are used, a message shows some that are left out, and numbers always count as names.
#' * It is an error if a table's other axis has the sample names, or if it still has annotation
#'   (`Start`, `Length`) or totals among its samples or rows.
#'
#' @section Features and containers:
#' A *feature* is one gene, variant or other measured quantity. Matrices and data frames have samples in rows
#' and features in columns, unless a screen gets `features = "rows"`.
#'
#' A *container* is a `SummarizedExperiment`, `ExpressionSet`, `EList`, `DGEList` or Seurat object. Its *sample
#' sheet* is its table about the samples, such as `colData()`, whose columns a screen can take by name.
#'
#' @section What a value means:
#' | Data | Read as |
#' |---|---|
#' | Numbers, logicals, dates, times, ordered factors, `integer64`, `Rle`, `units` | Ranks |
#' | Numbers that differ by rounding error alone, as differences of decimals often do | Equal |
#' | Unordered factors, also of numbers, and text in any encoding | Categories |
#' | `NA`, `NaN`, blank text, `./.`, and codes that an SPSS file declares missing | Missing |
#'
#' These are errors:
#'
#' * Text that is numbers (`"1,5"`, `"age: 54"`) or identifiers.
#' * Text that may mean missing (`"n/a"`, or `"NN"` among genotypes), and labels that differ only in
#'   case, punctuation or blanks. Signs count, so `CD4+` is not `CD4-`. A factor is taken as it is.
#' * A number that may mean missing: among genotypes, a lone negative code, 99 or a frequent 9; and among values
#'   that are otherwise never negative, a repeated -9, or -99, -999 and so on.
#'   This holds for numbered groups and subjects too.
#' * Distances (`dist`), any class that is not known, and a `Surv` that is not a test's outcome ([censoring]).
#' * Time series (`ts`, `zoo`) in tests and screens, because shuffling would ignore their order.
#' * Values that may be counts, where their [depth] would give false hits and cannot be found.
#'
#' @name inputs
#' @examples
#' set.seed(1)
#' dose <- setNames(runif(40), sprintf("Pt-%02d", 1:40))
#' response <- setNames(dose + rnorm(40, sd = 0.2), tolower(names(dose)))
#' dep_test(dose, rev(response))$p.value
#' try(dep_test(dose, paste("age:", 20 + 1:40 %% 25)))
NULL
