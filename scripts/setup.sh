#!/bin/sh
# Installs whatever is missing for one purpose: demo, test, slow, arm or bench.
set -eu

# R packages, each as its name in R and, if it is from Bioconductor, ":bioc".
demo="cli parallelly utf8"
test="$demo callr data.table knitr lintr MASS Matrix remotes rmarkdown roxygen2 testthat tibble withr
  bit64 dplyr generics haven SeuratObject survival zoo edgeR:bioc limma:bioc
  Biobase:bioc BiocParallel:bioc DelayedArray:bioc GenomicRanges:bioc HDF5Array:bioc
  SummarizedExperiment:bioc"
slow="$test acepack batchtools energy qtl ALL:bioc bladderbatch:bioc HSMMSingleCell:bioc
  DESeq2:bioc metagenomeSeq:bioc phyloseq:bioc SingleCellExperiment:bioc"
bench="$slow coin multtest:bioc"

# Programs, each as command:Debian package.
programs="Rscript:r-base-dev cc:build-essential"
case "${1:-demo}" in
  demo) packages=$demo ;;
  test) packages=$test programs="$programs pandoc:pandoc qpdf:qpdf jq:jq bcftools:bcftools plink2:plink2" ;;
  slow)
    packages=$slow PATH=$PATH:/usr/sbin
    programs="$programs pandoc:pandoc munged:munge slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client"
    ;;
  arm)
    packages=""
    programs="qemu-aarch64:qemu-user aarch64-linux-gnu-gcc:crossbuild-essential-arm64"
    ;;
  bench) packages=$bench programs="$programs plink2:plink2 QTLtools:qtltools" ;;
  *) echo "usage: $0 demo|test|slow|arm|bench" >&2 && exit 2 ;;
esac
has() { command -v "$1" > /dev/null; }
has cargo || has rustup || programs="$programs curl:curl"

libraries=$(Rscript -e 'cat(rownames(installed.packages()))' 2> /dev/null || true)
missing="" debian=""
for program in $programs; do
  has "${program%:*}" || missing="$missing ${program%:*}" debian="$debian ${program#*:}"
done
for package in $packages; do
  name=${package%:bioc}
  case " $libraries " in *" $name "*) continue ;; esac
  case $package in *:bioc) source=bioc ;; *) source=cran ;; esac
  missing="$missing $name(R,$source)"
  debian="$debian r-$source-$(echo "$name" | tr '[:upper:]' '[:lower:]')"
done

if [ "${1:-demo}" = slow ] && [ ! -d "${FASHION_MNIST:-/usr/share/datasets/fashion-mnist}" ]; then
  missing="$missing Fashion-MNIST(set FASHION_MNIST to its folder)" debian="$debian dataset-fashion-mnist"
fi

if { [ "${1:-demo}" = slow ] || [ "${1:-demo}" = bench ]; } && [ ! -f "${QTLTOOLS_EXAMPLES:-/usr/share/doc/qtltools/examples/examples.tar.xz}" ]; then
  missing="$missing QTLtools-examples(set QTLTOOLS_EXAMPLES to their archive)" debian="$debian qtltools-example"
fi

# Peers are timed at their best.
if [ "${1:-demo}" = bench ] && ! Rscript -e 'cat(extSoftVersion()[["BLAS"]], La_library())' 2> /dev/null | grep -qiE 'openblas|mkl|accelerate'; then
  missing="$missing OpenBLAS" debian="$debian libopenblas0-pthread"
fi

if [ -n "$missing" ]; then
  if ! has apt-get; then
    echo "Please install these, and run this again:$missing" >&2
    echo "Rscript comes with R 4.2 or later. Use install.packages() for (R,cran), and BiocManager::install() for (R,bioc)." >&2
    exit 1
  fi
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  # shellcheck disable=SC2086
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ca-certificates $debian
fi

if ! has cargo; then
  curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
elif [ "$(cargo --version | cut -d. -f2)" -lt 100 ]; then
  echo "rankdep needs Rust 1.100 or later, not $(cargo --version). Run 'rustup update', or see https://rustup.rs." >&2
  exit 1
fi
if [ "${1:-demo}" = test ] && ! { cargo clippy --version && cargo fmt --version; } > /dev/null 2>&1; then
  rustup component add clippy rustfmt
fi
if [ "${1:-demo}" = arm ]; then
  rustup target add aarch64-unknown-linux-gnu
fi
