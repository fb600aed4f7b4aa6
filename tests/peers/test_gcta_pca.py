import numpy as np
import pytest

import heritas


@pytest.mark.parametrize("name", ["eur", "mouse"])
@pytest.mark.parametrize("stored", [True, False])
def test_eigenvalues_and_vectors(reference, name, stored):
    genotypes = heritas.open_genotypes(reference / "genotypes" / name)
    result = heritas.pca(heritas.grm(genotypes) if stored else genotypes)
    values = np.loadtxt(reference / "gcta" / "pca" / f"{name}_pca.eigenval")
    np.testing.assert_allclose(result.eigenvalues, values[:10], rtol=5e-6)
    if name == "eur":
        vectors = np.loadtxt(reference / "gcta/pca/eur_pca.eigenvec", usecols=range(2, 12))
        signs = np.sign((vectors * result.eigenvectors).sum(axis=0))
        np.testing.assert_allclose(result.eigenvectors * signs, vectors, atol=5e-6)


def test_missing_calls_move_the_pcs_little_from_those_of_the_per_pair_grm(reference):
    genotypes = heritas.open_genotypes(reference / "genotypes" / "eurmiss")
    streamed, stored = heritas.pca(genotypes), heritas.pca(heritas.grm(genotypes))
    np.testing.assert_allclose(streamed.eigenvalues, stored.eigenvalues, rtol=1e-4)
    np.testing.assert_allclose(streamed.eigenvectors, stored.eigenvectors, atol=1e-3)
