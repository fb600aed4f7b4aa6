"""heritas ldscore, prune, thin and weights."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import heritas
from heritas import ld
from heritas.io.plink import write_plink_files
from heritas.simulation import simulate_genotypes


@pytest.fixture
def autosomes(tmp_path, monkeypatch):
    """Writes `data`, whose last chromosome is X, and `dots`, whose variants have no IDs."""
    monkeypatch.chdir(tmp_path)
    genotypes = simulate_genotypes(120, 600, maf=(0.1, 0.5), ld=0.97, missing=0.01, chromosomes=3)
    variants = genotypes.variants.replace({"chromosome": {"3": "X"}})
    variants.loc[4, "position"] = -9
    for name, table in ("data", variants), ("dots", variants.assign(id=".")):
        write_plink_files(name, genotypes.samples, table, [genotypes.calls()])
    return heritas.open_genotypes("data").autosomes()


def test_ldscore(command, autosomes):
    command("ldscore --bfile data --ld-wind-cm 0.05 --ld-score-region 20")
    expected = heritas.ldscore(autosomes, window_cm=0.05)
    scores, regions = (pd.read_table(f"out.{name}") for name in ("l2.ldscore.gz", "ldscore.tsv"))
    np.testing.assert_allclose(scores["L2"], np.delete(expected.scores, 4), atol=5e-4, rtol=0)
    np.testing.assert_allclose(regions["ldscore_region"], np.delete(expected.regional(20), 4), 1e-6)
    record = json.loads(Path("out.ldscore.json").read_text())
    assert record["variants"] == int(Path("out.l2.M").read_text()) == 399
    assert sum(count["removed"] for count in record["counts"]) == 201


def test_a_named_sex_chromosome_is_used(command, autosomes):
    command("ldscore --bfile data --chr X")
    assert Path("out.l2.M").read_text() == "200\n"


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("prune", {}),
        ("prune --indep-pairwise 50 5 0.3", {"window_variants": 50, "step": 5, "r2": 0.3}),
        ("prune --indep-pairwise 7.5KB 1 0.3", {"window_kb": 7.5, "r2": 0.3}),
        ("thin --window-prune 0.5 --window-kb 30", {"window_kb": 30, "r2": 0.5}),
    ],
)
def test_lists(command, autosomes, words, options):
    assert "without a position (1)" in command(f"{words} --bfile data")
    name, ids = words.split()[0], autosomes.variants["id"]
    kept = getattr(ld, name)(autosomes, **options)
    assert Path(f"out.{name}.in").read_text().split() == ids[kept].tolist()
    assert Path(f"out.{name}.out").read_text().split() == ids[~kept].tolist()


def test_weights_feed_the_grm(command, autosomes):
    command("weights --bfile data --half-life 20")
    command("grm --bfile data --scaling ldak --weights out.weights.short")
    weights = ld.ldak_weights(autosomes, half_life=20)
    expected = heritas.grm(autosomes, scaling="ldak", weights=weights)
    np.testing.assert_allclose(heritas.read_grm("out").values, expected.values, atol=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("ldscore --bfile data --ld-wind-kb 5 --ld-wind-cm 1", "one window"),
        ("ldscore --bfile data --annot absent", "absent"),
        ("ldscore --bfile data --ld-score-region 0", "positive number"),
        ("prune --bfile data --indep-pairwise 5Mb 1 0.2", "as in 500kb"),
        ("prune --bfile dots", "distinct IDs"),
        ("weights --bfile dots", "distinct IDs"),
    ],
)
def test_bad_input_writes_nothing(command, autosomes, words, message):
    assert message in command(words, status=2)
    assert not list(Path().glob("*out*"))
