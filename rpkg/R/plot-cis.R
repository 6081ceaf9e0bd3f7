#' Plot cis-QTLs
#'
#' * `"manhattan"` shows each gene's p-value along the genome, and names the first few genes.
#' * `"locus"` shows the nominal p-value of each variant in one gene's window, by [dep_screen()], shaded
#'   by its squared correlation with the lead variant. The bar at the foot is the gene. The lead
#'   variant's p-value is close to its `lead.p.value`, but comes from another approximation.
#'
#' A result keeps the values of its twelve best genes, and the path of its genotype file. For other genes,
#' and for a matrix of genotypes, pass the data again.
#'
#' @param x A result of [dep_cis()].
#' @param which A string: the kind of plot.
#' @param gene A string: the gene of a locus plot.
#' @param genotypes,phenotypes The file or matrices that were given to [dep_cis()], or `NULL`.
#' @inheritParams plot.dep_screen
#' @return `x`, invisibly.
#' @seealso `vignette("qtl")`
#' @examples
#' set.seed(1)
#' genotypes <- open_genotypes(system.file("extdata", "variants.vcf.gz", package = "rankdep"))
#' genes <- cbind(a = genotypes[, "v700"] + rnorm(300), b = rnorm(300))
#' positions <- data.frame(id = c("a", "b"), chr = 1, start = genotypes$variants$start[c(700, 1200)])
#' cis <- dep_cis(genotypes, genes, positions, window = 1e5)
#' plot(cis)
#' plot(cis, "locus", "a")
#' @export
plot.dep_cis <- function(x, which = "manhattan", gene = x$y[1], genotypes = NULL, phenotypes = NULL,
                         level = 0.05, ...) {
  which <- check_choice(which, "which", c("manhattan", "locus"))
  if (is.null(attr(x, "about")) || !all(c("y", "x", "p.value", "adj.p.value") %in% names(x)) || all(is.na(x$p.value))) {
    abort("`x` must have the columns of `dep_cis()`, and a tested gene.")
  }
  settings <- start_panels(1)
  on.exit(graphics::par(settings))
  if (which == "manhattan") {
    manhattan_panel(x[!is.na(x$p.value), ], check_number(level, "level", 0, 1), list(...))
  } else {
    locus_panel(locus_points(x, gene, genotypes, phenotypes), list(...))
  }
  invisible(x)
}

#' What a result keeps for locus plots
#' @inheritParams cis_table
#' @param study The study that was screened.
#' @noRd
cis_plot_data <- function(found, windows, study) {
  best <- utils::head(found$y, 12)
  file <- study$features$x$data
  z <- c(study$z, unname(lapply(study$depths, `[[`, "log_sizes")))
  list(
    genes = stats::setNames(read_again(study, "y", best), windows$genes$id[best]), z = z, rows = study$rows,
    sample_names = Map(function(own, rows) own$sample_names[rows], study$features, study$rows),
    genotypes = if (inherits(file, "genotype_file")) file,
    variants = if (!inherits(file, "genotype_file")) windows$variants[c("id", "chr", "start")]
  )
}

#' A gene's place, and its variants' `start`, `p.value` and `r2` with the lead
#' @inheritParams plot.dep_cis
#' @noRd
locus_points <- function(x, gene, genotypes, phenotypes) {
  about <- attr(x, "about")
  if (length(gene) != 1 || !gene %in% x$y[!is.na(x$p.value)]) {
    abort("`gene` must name one tested gene of `x`, not ", describe(gene), ".")
  }
  genotypes <- genotypes %||% about$genotypes
  values <- about$genes[[gene]] %||%
    passed_again(phenotypes, "phenotypes", gene, about$sample_names$y %||% about$rows$y, about$assay)[, 1]
  place <- about$positions[match(gene, about$positions$id), ]
  variants <- about$variants %||% about$genotypes$variants
  lead <- x$x[match(gene, x$y)]
  is_near <- variants$start >= place$start - about$window & variants$start <= place$end + about$window
  variants <- variants[is_near & variants$chr == variants$chr[match(lead, variants$id)], ]
  dosages <- passed_again(genotypes, "genotypes", variants$id, about$sample_names$x %||% about$rows$x)
  z <- if (length(about$z)) list2DF(lapply(about$z, function(own) if (is.integer(own)) factor(own) else own))
  screen <- suppressWarnings(suppressMessages(with_seed(1, dep_screen(dosages, unname(values), z, depth = FALSE))))
  variants$p.value <- screen$p.value[match(variants$id, screen$x)]
  variants$r2 <- suppressWarnings(stats::cor(dosages, dosages[, lead], use = "pairwise.complete.obs"))[, 1]^2
  list(gene = place, lead = lead, variants = variants[!is.na(variants$p.value), ])
}

#' Some features of a result's data, as a matrix with the result's samples in rows
#' @param data What the user passed again, or `NULL`.
#' @param name A string: its argument.
#' @param ids A character vector of features.
#' @param samples A character vector of the samples' names or, if they had none, an integer vector.
#' @inheritParams as_features
#' @noRd
passed_again <- function(data, name, ids, samples, assay = NULL) {
  features <- if (!is.null(data)) as_features(data, name, !ids[1] %in% colnames(data), assay)
  rows <- if (is.character(samples)) match(samples, features$sample_names) else samples
  if (!all(ids %in% features$names) || anyNA(rows) || max(rows) > features$samples) {
    abort("Pass `", name, "` again, with the same samples, and with ", quoted(ids[1]), " among its features.")
  }
  `colnames<-`(do.call(cbind, read_columns(features, match(ids, features$names), rows)), ids)
}

#' Draw a locus plot
#' @param locus A list from [locus_points()].
#' @inheritParams open_panel
#' @noRd
locus_panel <- function(locus, overrides) {
  variants <- locus$variants[order(locus$variants$r2, na.last = FALSE), ]
  heights <- -log10(variants$p.value)
  ends <- c(locus$gene$start, locus$gene$end) / 1e6
  open_panel(
    list(
      x = range(variants$start / 1e6, ends), y = c(-0.04, 1.1) * max(heights, 1), main = locus$gene$id,
      xlab = paste0("Chromosome ", locus$gene$chr, " (Mb)"), ylab = quote(-log[10] ~ italic(p))
    ),
    overrides
  )
  shades <- c("#999999", "#56B4E9", plot_colours[c("data", "marked")])
  bands <- findInterval(replace(variants$r2, is.na(variants$r2), 0), c(0, 0.2, 0.5, 0.8))
  draw_points(variants$start / 1e6, heights, shades[bands])
  graphics::lines(ends, rep(-0.04 * max(heights, 1), 2), lwd = 6, lend = "square")
  is_lead <- variants$id == locus$lead
  graphics::points(variants$start[is_lead] / 1e6, heights[is_lead], pch = 5, cex = 1.3)
  graphics::text(variants$start[is_lead] / 1e6, heights[is_lead], as_utf8(locus$lead), pos = 3, cex = 0.8, xpd = NA)
  graphics::legend(
    if (mean(variants$start <= variants$start[is_lead]) > 0.5) "topleft" else "topright",
    c("over 0.8", "0.5 to 0.8", "0.2 to 0.5", "under 0.2"),
    col = rev(shades), pch = 16, title = expression(italic(r)^2), bty = "n", cex = 0.8
  )
}

#' Draw a Manhattan plot
#' @param rows The tested rows of a result.
#' @inheritParams plot.dep_screen
#' @inheritParams open_panel
#' @noRd
manhattan_panel <- function(rows, level, overrides) {
  places <- attr(rows, "about")$positions
  places <- places[match(rows$y, places$id), ]
  names <- unique(places$chr)
  chr <- factor(places$chr, names[order(suppressWarnings(as.double(names)), names)])
  lengths <- tapply(places$end, chr, max) / 1e6
  is_one <- nlevels(chr) == 1
  along <- places$start / 1e6 + c(0, cumsum(lengths))[chr]
  heights <- -log10(rows$p.value)
  defaults <- list(
    x = range(along), y = c(0, 1.1 * max(heights, 1)), ylab = quote(-log[10] ~ italic(p)),
    xlab = if (is_one) paste0("Chromosome ", names, " (Mb)") else "Chromosome", xaxt = if (is_one) "s" else "n",
    main = paste(counted(sum(rows$adj.p.value <= level)), "of", counted(nrow(rows), "gene"), "significant")
  )
  open_panel(defaults, overrides)
  if (!is_one) {
    graphics::axis(1, tapply(along, chr, function(own) mean(range(own))), as_utf8(levels(chr)), tick = FALSE)
  }
  colours <- c(plot_colours[["data"]], "#56B4E9")[2 - as.integer(chr) %% 2]
  draw_points(along, heights, replace(colours, rows$adj.p.value <= level, plot_colours[["marked"]]))
  best <- utils::head(order(rows$p.value), min(3, sum(rows$adj.p.value <= level)))
  if (length(best)) {
    graphics::text(along[best], heights[best], as_utf8(rows$y[best]), pos = 3, cex = 0.7, xpd = NA)
  }
}
