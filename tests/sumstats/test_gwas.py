import json

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import InputError
from heritas.association.loco import loco_bytes
from heritas.io.plink import write_plink_files
from heritas.memory import using_memory
from heritas.report.association import manhattan_plot, qq_plot
from heritas.simulation import simulate_genotypes, simulate_traits


@pytest.fixture(scope="module")
def small():
    genotypes = simulate_genotypes(200, 600, maf=(0.1, 0.5), missing=0.02, chromosomes=3)
    traits = simulate_traits(genotypes, h2=0.4, traits=3)
    traits.loc[:20, "trait2"] = np.nan
    return genotypes, traits


@pytest.mark.parametrize("loco", [False, True])
def test_traits_do_not_depend_on_their_company_order_or_units(small, loco):
    genotypes, traits = small
    together = heritas.gwas(genotypes, traits, traits=["trait3", "trait2", "trait1"], loco=loco)
    for name in "trait1", "trait2":
        rescaled = traits.assign(**{name: 1e6 * traits[name] + 1e9})
        alone = heritas.gwas(genotypes, rescaled, traits=[name], loco=loco, threads=1)[0]
        np.testing.assert_allclose(alone.se, 1e6 * together[name].se, rtol=1e-5)
        np.testing.assert_allclose(alone.log10_p, together[name].log10_p, atol=1e-4)


@pytest.mark.parametrize("loco", [False, True])
def test_a_variant_among_the_covariates_is_not_tested(loco):
    genotypes = simulate_genotypes(200, 300, maf=(0.1, 0.5), ld=0, chromosomes=2)
    traits = simulate_traits(genotypes, h2=0.4).assign(flat=2.0)
    scan = heritas.gwas(genotypes, traits, qcovar=genotypes.dosages()[7], loco=loco)
    assert np.flatnonzero(np.isnan(scan[0].beta)).tolist() == [7]
    assert scan["flat"].tested == 0
    assert "same value" in scan["flat"].notes[-1]


def test_loco_on_dosages_with_a_sex_chromosome(small):
    genotypes, traits = small
    expected = heritas.gwas(genotypes, traits, traits=[1], loco=True)[0]
    dosages = np.column_stack([genotypes.dosages().T, np.linspace(0, 2, 200)])
    wider = heritas.open_genotypes(dosages)
    wider.source.variants["chromosome"] = [*genotypes.variants["chromosome"], "X"]
    own = heritas.gwas(wider, traits["trait1"].to_numpy(), loco=True)[0]
    assert list(own.background) == ["1", "2", "3", "other"]
    assert own.tested == 601
    np.testing.assert_allclose(own.log10_p[:-1], expected.log10_p, atol=1e-4)


def test_scaffolds_share_their_fits():
    genotypes = simulate_genotypes(60, 600, maf=(0.2, 0.5), chromosomes=200)
    own = heritas.gwas(genotypes, simulate_traits(genotypes, h2=0.4), loco=True)[0]
    assert (len(own.background), own.tested) == (50, 600)


def test_loco_with_repeated_samples_and_no_noise():
    genotypes = simulate_genotypes(100, 400, maf=(0.2, 0.5), chromosomes=2)
    y = simulate_traits(genotypes, h2=1)["trait1"].to_numpy()
    twice = heritas.open_genotypes(np.tile(genotypes.dosages().T, (2, 1)))
    twice.source.variants["chromosome"] = genotypes.variants["chromosome"]
    own = heritas.gwas(twice, np.tile(y, 2), loco=True)[0]
    assert own.tested == 400
    assert "edge of the valid variances" in own.notes[-1]


def test_loco_within_its_memory(small):
    genotypes, traits = small
    expected = heritas.gwas(genotypes, traits, traits=[1], loco=True)[0]
    with using_memory(loco_bytes(200) + 30_000):
        rebuilt = heritas.gwas(genotypes, traits, traits=[1], loco=True)[0]
    np.testing.assert_allclose(rebuilt.log10_p, expected.log10_p, atol=1e-5)
    with using_memory(loco_bytes(200)), pytest.raises(InputError, match="linear scan"):
        heritas.gwas(genotypes, traits, traits=[1], loco=True)
    with pytest.raises(InputError, match="two autosomes"):
        heritas.gwas(genotypes.filter(chromosomes=1), traits, loco=True)


def test_figures_keep_the_top_variant(scan):
    top = -scan["a"].log10_p.min()
    for figure in manhattan_plot(scan, "a"), qq_plot(scan, "a"):
        points = [line for line in figure.axes[0].lines if line.get_marker() == "."]
        assert max(line.get_ydata().max() for line in points) == top


def test_command(command, small, tmp_path):
    genotypes, traits = small
    variants = genotypes.variants.assign(id=["rs1", "=cmd()", *genotypes.variants["id"][2:]])
    write_plink_files(tmp_path / "g", genotypes.samples, variants, [genotypes.calls()])
    named = traits.drop(columns="trait3").rename(columns={"trait1": "a/b", "trait2": "A b"})
    named.to_csv(tmp_path / "p.csv", index=False)
    inputs = "--bfile", tmp_path / "g", "--pheno", tmp_path / "p.csv"
    command(["gwas", *inputs, "--plots"], out=tmp_path / "x")

    scan = heritas.gwas(genotypes, traits)
    written, expected = pd.read_csv(tmp_path / "x.A_b_2.tsv", sep="\t"), scan.to_frame("trait2")
    assert written["variant_id"][:2].tolist() == ["rs1", "'=cmd()"]
    assert written["rsid"].dropna().tolist() == ["rs1"]
    numbers = ["beta", "standard_error", "effect_allele_frequency", "p_value", "n"]
    np.testing.assert_allclose(written[numbers], expected[numbers], rtol=5.1e-6)
    record = json.loads((tmp_path / "x.gwas.json").read_text())["traits"][0]
    assert record["lambda_gc"] == pytest.approx(
        np.median((scan[0].beta / scan[0].se) ** 2) / 0.454936, rel=0.01
    )
    assert (tmp_path / "x.a_b.manhattan.png").read_bytes().startswith(b"\x89PNG")


def test_a_prevalence_is_said_to_have_no_effect():
    calls = np.random.default_rng(0).binomial(2, 0.3, (40, 5))
    scan = heritas.gwas(calls, np.arange(40) % 2, prevalence=0.1)
    assert any("--prevalence had no effect" in note for note in scan[0].notes)
