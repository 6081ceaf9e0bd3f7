# Each kind of container, as a list of
#   assays      a named list of functions that give a matrix with features in rows; the first is the default
#   sheet       a list of columns about the samples
#   annotation  the same about the features
#   sizes       a function from the sheet and an assay's name to the samples' size factors, or `NULL`

#' A container's parts, or `NULL` for any other object
#' @param x What the user gave.
#' @noRd
container_parts <- function(x) {
  getters <- function(keys, get) lapply(stats::setNames(keys, if (is.character(keys)) keys), function(key) \() get(key))
  if (inherits(x, "SummarizedExperiment")) {
    keys <- SummarizedExperiment::assayNames(x) %||% seq_along(SummarizedExperiment::assays(x))
    list(
      assays = stats::setNames(
        getters(seq_along(keys), function(key) SummarizedExperiment::assay(x, key)), if (is.character(keys)) keys
      ),
      sheet = SummarizedExperiment::colData(x), annotation = SummarizedExperiment::rowData(x),
      sizes = function(sheet, assay) sheet[["sizeFactor"]]
    )
  } else if (inherits(x, "eSet")) {
    keys <- Biobase::assayDataElementNames(x)
    assays <- getters(keys[order(keys != "exprs")], function(key) Biobase::assayDataElement(x, key))
    list(assays = assays, sheet = Biobase::pData(x), annotation = Biobase::fData(x))
  } else if (inherits(x, c("EList", "EListRaw"))) {
    list(assays = list(E = function() x[["E"]]), sheet = x[["targets"]], annotation = x[["genes"]])
  } else if (inherits(x, "DGEList")) {
    list(
      assays = list(counts = function() x[["counts"]]), sheet = x[["samples"]], annotation = x[["genes"]],
      sizes = function(sheet, assay) sheet[["lib.size"]] * sheet[["norm.factors"]]
    )
  } else if (inherits(x, "Seurat")) {
    sizes <- function(sheet, assay) {
      sheet[[paste0("nCount_", if (assay %in% SeuratObject::Assays(x)) assay else SeuratObject::DefaultAssay(x))]]
    }
    list(assays = seurat_assays(x), sheet = x[[]], sizes = sizes)
  }
}

#' The layers of a Seurat object's default assay, and then each assay by its counts or, without those, its data
#' @param x A Seurat object.
#' @noRd
seurat_assays <- function(x) {
  layer <- function(name, assay = SeuratObject::DefaultAssay(x)) {
    force(name)
    force(assay)
    function() SeuratObject::GetAssayData(x[[assay]], name)
  }
  layers <- lapply(stats::setNames(nm = c("counts", "data", "scale.data")), layer)
  has_counts <- function(assay) length(layer("counts", assay)()) > 0
  first_layer <- function(assay) layer(if (has_counts(assay)) "counts" else "data", assay)
  by_assay <- lapply(stats::setNames(nm = SeuratObject::Assays(x)), function(assay) function() first_layer(assay)())
  c(layers[c(has_counts(SeuratObject::DefaultAssay(x)), TRUE, TRUE)], by_assay)
}

#' Features from a container's parts
#' @param parts A list from [container_parts()].
#' @inheritParams as_features
#' @noRd
container_features <- function(parts, name, assay) {
  names <- names(parts$assays)
  chosen <- if (is.character(assay) && length(names)) {
    match(check_choice(assay, "assay", names, exact = TRUE), names)
  } else {
    check_number(assay %||% 1, "assay", 1, length(parts$assays), whole = TRUE)
  }
  if (is.null(assay) && length(names) > 1) {
    inform(
      "The assay ", quoted(names[chosen]), " of `", name, "` was taken. `assay` chooses among ", quoted(names, 9), "."
    )
  }
  features <- as_features(parts$assays[[chosen]](), name, in_rows = TRUE)
  is_plain <- function(column) is.atomic(column) && is.null(dim(column))
  sheet <- lined_up(parts$sheet, features$sample_names, features$samples, paste0("sample sheet of `", name, "`"))
  annotation <- lined_up(parts$annotation, features$names, features$count, paste0("annotation of `", name, "`"))
  assay <- names[chosen] %||% ""
  sizes <- if (!is.null(parts$sizes)) parts$sizes(sheet, assay)
  features$sizes <- if (length(sizes) && is.numeric(sizes) && all(is.finite(sizes) & sizes >= 0)) as.double(sizes)
  c(features, list(sheet = sheet, annotation = Filter(is_plain, annotation), assay = assay))
}

#' The columns of a container's table, in the order of its assay. In a list, the two can be changed apart.
#' @param table A data frame, `DataFrame` or `NULL`.
#' @param names A character vector of the assay's names, or `NULL`.
#' @param count A whole number: how many rows it should have.
#' @param what A string that names the table.
#' @noRd
lined_up <- function(table, names, count, what) {
  order <- match(names, if (length(table)) row_labels(table))
  if (length(order) && !anyNA(order) && !anyDuplicated(order) && !are_numbers(names)) {
    table <- table[order, , drop = FALSE]
  }
  if (length(table) && nrow(table) != count) {
    abort(
      "The ", what, " has ", counted(nrow(table), "row"), " for ", counted(count), ". Subset the whole object at once."
    )
  }
  as.list(table)
}

#' The columns of a container's sample sheet that `value` names, as features, or `NULL`
#' @param value What the user gave as `y` or `z`.
#' @param name A string: the argument's name.
#' @param x A list from [as_features()].
#' @param prepare A function that is first applied to each column.
#' @noRd
from_sheet <- function(value, name, x, prepare) {
  if (is.null(x$sheet) || !is.character(value) || !is.null(dim(value))) {
    return(NULL)
  }
  found <- match(as_utf8(value), as_utf8(as.character(names(x$sheet))))
  if (anyNA(found) && length(value) == x$samples) {
    return(NULL)
  }
  if (anyNA(found)) {
    has <- if (length(x$sheet)) paste("It has", quoted(names(x$sheet), 20)) else "It is empty"
    abort("`", name, "` names ", quoted(value[is.na(found)]), ", which the sample sheet lacks. ", has, ".")
  }
  sheet <- structure(lapply(x$sheet[found], prepare), class = "data.frame", row.names = c(NA, -x$samples))
  check_exchangeable(stats::setNames(list(sheet), name))
  columns <- as_columns(sheet, name)
  column_features(columns, names(columns), x$sample_names)
}
