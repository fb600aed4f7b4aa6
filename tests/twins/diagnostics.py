"""The diagnostics' linear algebra by full eigendecomposition, and a genotyping batch effect."""

import numpy as np
from scipy.linalg import null_space

import heritas


def eigenpairs_on_contrasts(grm, basis):
    """With the eigenvalues scaled to a mean of 1."""
    contrasts = null_space(basis.T)
    values, vectors = np.linalg.eigh(contrasts.T @ grm @ contrasts)
    return values / values.mean(), contrasts @ vectors


def power_of_covariance(grm, basis, h2, power):
    values, vectors = eigenpairs_on_contrasts(grm, basis)
    return (vectors * (h2 * values + 1 - h2) ** power) @ vectors.T


def with_batch_effect(genotypes, seed=0):
    """Half of the samples lose 30% of their heterozygotes at 5% of the variants.

    Returns those genotypes, and the batch as -1 or 1.
    """
    rng, calls = np.random.default_rng(seed), genotypes.dosages().T
    batch = rng.permutation(len(calls)) % 2 * 2.0 - 1
    is_hit = np.outer(batch > 0, rng.random(calls.shape[1]) < 0.05)
    is_lost = is_hit & (calls == 1) & (rng.random(calls.shape, np.float32) < 0.3)
    calls = np.where(is_lost, np.where(genotypes.summary.frequency < 0.5, 0, 2), calls)
    view = heritas.open_genotypes(calls, variants=genotypes.variants, samples=genotypes.samples)
    return view, batch
