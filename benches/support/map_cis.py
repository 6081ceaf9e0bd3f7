"""Prints the seconds that tensorQTL takes to read a study and map its cis-QTLs, with 1,000 permutations."""

import sys
import time

import pandas
import tensorqtl
from tensorqtl import cis, genotypeio

plink_prefix, genes_path, covariates_path = sys.argv[1:]
start = time.perf_counter()
genes, positions = tensorqtl.read_phenotype_bed(genes_path)
genes = genes.drop(columns=["length", "strand"])
covariates = pandas.read_csv(covariates_path, sep=r"\s+", index_col=0).T.loc[genes.columns]
reader = genotypeio.PlinkReader(plink_prefix, verbose=False)
variants = reader.bim.set_index("snp")[["chrom", "pos"]]
variants["chrom"] = positions["chr"].iloc[0]
found = cis.map_cis(reader.load_genotypes(), variants, genes, positions, covariates, nperm=1000, verbose=False)
assert len(found) == len(genes)
print(time.perf_counter() - start)
