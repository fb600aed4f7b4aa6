import numpy as np
import pandas as pd

import heritas


def test_linear_scan_has_plink_2s_digits(reference, tmp_path):
    """plink2 --bfile eurmiss --glm hide-covar, with PHENO on QCOV1, QCOV2 and CAT_COV."""
    theirs = pd.read_csv(reference / "plink2/p_glm.PHENO.glm.linear.head.gz", sep="\t")
    genotypes = heritas.open_genotypes(reference / "genotypes/eurmiss")
    table = pd.read_csv(reference / "genotypes/eur.plink.covars", sep=" ", na_values=["NONE"])
    heritas.gwas(
        genotypes.select_variants(np.arange(len(theirs))),
        table,
        qcovar_columns=["QCOV1", "QCOV2"],
        covar_columns=["CAT_COV"],
    ).write(tmp_path / "scan")
    ours = pd.read_csv(tmp_path / "scan.PHENO.tsv", sep="\t")
    ours["beta"] *= np.where(ours["effect_allele"] == theirs["A1"], 1, -1)
    assert ours["rsid"].tolist() == theirs["ID"].tolist()
    assert ours["n"].tolist() == theirs["OBS_CT"].tolist()
    for own, name in ("beta", "BETA"), ("standard_error", "SE"), ("p_value", "P"):
        # A value on the edge of rounding may differ by one in its last digit.
        np.testing.assert_allclose(ours[own], theirs[name], rtol=1.1e-5)
        assert (ours[own].fillna(0) == theirs[name].fillna(0)).mean() > 0.99


def test_loco_scores_are_gctas(reference):
    """GCTA does not adjust variants for covariates, which changes x'Px but not x'Py."""
    folder = reference / "genotypes"
    theirs = pd.read_csv(reference / "gcta/assoc/mlma_eurmiss.loco.mlma.head.gz", sep="\t")
    covariates = {"covar": folder / "eur.covar", "qcovar": folder / "eur.qcovar"}
    scan = heritas.gwas(
        folder / "eurmiss", folder / "eur.phen", traits=[2], loco=True, **covariates
    )
    ours = scan.to_frame().set_index("variant_id").loc[theirs["SNP"]].reset_index()
    np.testing.assert_allclose(ours["effect_allele_frequency"], theirs["Freq"], rtol=1e-5)
    scores = ours["beta"] / ours["standard_error"] ** 2
    np.testing.assert_allclose(scores * theirs["se"], theirs["b"] / theirs["se"], atol=1e-4)
    assert (ours["standard_error"] > theirs["se"] * (1 - 1e-4)).all()


def test_loco_scan_is_gctas_without_covariates(reference):
    """The top variants of gcta64 --mlma-loco --bfile eur --pheno eur.phen --mpheno 2."""
    theirs = {
        "rs16952949": (0.628108, 0.157657),
        "rs269978": (0.287816, 0.0726086),
        "rs5028988": (-0.402563, 0.077731),
        "rs75134039": (-1.59608, 0.322925),
        "rs34365124": (-0.686424, 0.207242),
        "rs5752916": (0.463837, 0.107618),
    }
    folder = reference / "genotypes"
    scan = heritas.gwas(folder / "eur", folder / "eur.phen", traits=[2], loco=True)
    ours = scan.to_frame().set_index("variant_id").loc[list(theirs), ["beta", "standard_error"]]
    np.testing.assert_allclose(ours, list(theirs.values()), rtol=1e-4)
