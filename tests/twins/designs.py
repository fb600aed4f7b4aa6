"""Data sets of a known genetic rank, for measuring how often a rank test errs."""

from functools import cache

import numpy as np
import pandas as pd

import heritas
from heritas.simulation import half_sib_design, line_design, simulate_design, simulate_genotypes

# Sztepanacz and Blows's five factors.
LOADINGS = np.array(
    [
        [0.8, 0, 0, 0, 0],
        [0.7, -0.9, 0, 0, 0],
        [0.6, 0.3, -0.4, 0, 0],
        [0.5, -0.6, -0.7, 0.3, 0],
        [0.4, 0.5, 0.8, -0.1, 0.4],
    ]
)
DEVIATIONS = np.sqrt([4, 2, 1, 0.5, 0.25])
UNEQUAL = np.outer(DEVIATIONS, DEVIATIONS) * 0.5 ** np.abs(np.subtract.outer(range(5), range(5)))
FACTORS = {
    "lines": line_design(50, 5),
    "uneven lines": line_design(50, 1 + np.arange(50) % 9),
    "half-sibs": half_sib_design(200, 5, 5),
    "few half-sibs": half_sib_design(50, 3, 4),
    "uneven half-sibs": half_sib_design(40, 3, 1 + np.arange(120) % 5),
}
DESIGNS = [*FACTORS, "GRM", "GRM, missing values", "pedigree", "pedigree, missing values"]


@cache
def relatedness():
    """A GRM of 300 samples, and its square root. Few variants make up for the few samples."""
    grm = heritas.grm(simulate_genotypes(300, 150, seed=1))
    values, vectors = np.linalg.eigh(grm.to_numpy())
    return {"grm": grm}, vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T


@cache
def pedigree():
    """Three generations of 100, each from 5 sires and 20 dams, and a square root of A."""
    rng, root, parents = np.random.default_rng(1), np.eye(300), np.zeros((300, 2), int)
    for animal in range(100, 300):
        pair = (animal // 100 - 1) * 100 + np.array([rng.integers(5), rng.integers(5, 25)])
        root[animal], parents[animal] = root[pair].mean(axis=0), pair + 1
        root[animal, animal] = np.sqrt(1 - (root[pair] ** 2).sum() / 4)
    table = pd.DataFrame({"id": np.arange(1, 301), "sire": parents[:, 0], "dam": parents[:, 1]})
    return {"pedigree": table, "id": "id"}, root


def rank_tests(design, rank, datasets, residual=None, traits=5, **options):
    loadings = LOADINGS[:traits, :rank]
    g, residual = loadings @ loadings.T, np.eye(traits) if residual is None else residual
    for seed in range(100_000 * rank, 100_000 * rank + datasets):
        if design in FACTORS:
            factors = FACTORS[design]
            matrices = [g, g + 0.1 * np.eye(traits)][: len(factors)]
            (values,) = simulate_design(factors, [*matrices, residual], datasets=1, seed=seed)
            data, terms = pd.DataFrame(values).assign(**factors), {"random": list(factors)}
        else:
            terms, root = relatedness() if design.startswith("GRM") else pedigree()
            rng = np.random.default_rng(seed)
            data = root @ rng.normal(size=(len(root), rank)) @ loadings.T
            data += rng.normal(size=data.shape) @ np.linalg.cholesky(residual).T
            data[rng.random(data.shape) < 0.03 * design.endswith("values")] = np.nan
            if "pedigree" in terms:
                data = pd.DataFrame(data).assign(id=terms["pedigree"]["id"])
        yield heritas.gmatrix(data, seed=seed + 1, **terms, **options).rank_test


def error_rate(design, rank, datasets, **options):
    """How often some dimension beyond the true ones is called real."""
    tests = rank_tests(design, rank, datasets, **options)
    return np.mean([any(d.p <= t.alpha for d in t.dimensions if d.number > rank) for t in tests])


def nearest_the_papers(spectra):
    """The 30 data sets whose eigenvalues are most like those of the paper's first."""
    distances = np.linalg.norm(spectra - [0.1084, 0.0277, 0.0145, -0.0071, -0.0607], axis=1)
    return np.argsort(distances)[:30]
