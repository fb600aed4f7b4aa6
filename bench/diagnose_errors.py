"""How often each test of `heritas.diagnose` rejects, on sound and on confounded traits.

python bench/diagnose_errors.py [--traits 500] [--threads 1] [SCENARIO ...]
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import heritas
from heritas.diagnostics.scores import TESTS
from heritas.simulation import simulate_genotypes, simulate_traits

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from twins.diagnostics import with_batch_effect

Data = tuple[heritas.Genotypes, pd.DataFrame]
UNLINKED, MILD_LD, LD = {"ld": 0}, {"ld": 0.9}, {"ld": 0.98}
TWO = {"populations": 2, "fst": 0.005}


def simulated(cohort: dict[str, Any], traits: int, h2: float = 0.4, **trait: Any) -> Data:
    genotypes = simulate_genotypes(1000, 20_000, maf=(0.05, 0.5), seed=1, **cohort)
    return genotypes, simulate_traits(genotypes, h2=h2, traits=traits, seed=2, **trait)


def batch(cohort: dict[str, Any], traits: int, shift: float) -> Data:
    genotypes, table = simulated(cohort, traits, 0.4 / (1 - shift))
    genotypes, side = with_batch_effect(genotypes)
    table.iloc[:, 2:] = table.iloc[:, 2:] * (1 - shift) ** 0.5 + shift**0.5 * side[:, None]
    return genotypes, table


def binary(cohort: dict[str, Any], traits: int, cases: float, h2: float = 0.4) -> Data:
    genotypes, table = simulated(cohort, traits, h2)
    values = table.iloc[:, 2:]
    return genotypes, table.iloc[:, :2].join((values > values.quantile(1 - cases)).astype(int))


SCENARIOS: dict[str, Callable[[int], Data]] = {
    "unlinked": partial(simulated, UNLINKED),
    "ld": partial(simulated, LD),
    "ld-100-causal": partial(simulated, LD, h2=0.75, causal=100),
    "populations": partial(simulated, UNLINKED | TWO),
    "populations-ld": partial(simulated, LD | TWO),
    "sibs": partial(simulated, UNLINKED | {"families": 250}),
    "sibs-ld": partial(simulated, LD | {"families": 250}),
    "inbred-families": partial(simulated, LD | {"inbred": True, "families": 25, "sibs": 40}),
    "one-chromosome": partial(simulated, LD | {"chromosomes": 1}),
    "binary-sibs": partial(binary, LD | {"families": 250}, cases=0.3),
    "rare-disease-sibs": partial(binary, LD | {"families": 250}, cases=0.05),
    "rare-disease-sibs-h2-0": partial(binary, LD | {"families": 250}, cases=0.05, h2=0),
    "batch": partial(batch, UNLINKED, shift=0),
    "populations-shift": partial(simulated, UNLINKED | TWO, shift=0.05),
    "populations-mild-ld-shift": partial(simulated, MILD_LD | TWO, shift=0.05),
    "populations-ld-shift": partial(simulated, LD | TWO, shift=0.05),
    "batch-shift": partial(batch, UNLINKED, shift=0.05),
    "batch-mild-ld-shift": partial(batch, MILD_LD, shift=0.05),
    "batch-ld-shift": partial(batch, LD, shift=0.05),
    "sibs-shared-0.2": partial(simulated, UNLINKED | {"families": 250}, shared_environment=0.2),
    "sibs-shared-0.4": partial(simulated, UNLINKED | {"families": 250}, shared_environment=0.4),
}


def rates(result: heritas.Diagnosis) -> list[str]:
    tests = result.tests_frame().dropna(subset="p")
    rejected = (tests.p <= 0.05).groupby(tests.test).mean()
    found = np.mean([bool(trait.findings) for trait in result.traits.values()])
    shares = [f"{rejected[name]:.3f}" if name in rejected else "" for name in TESTS]
    return [f"{result.to_frame().h2.mean():.2f}", *shares, f"{found:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--traits", type=int, default=500)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    print(f"| Scenario | Mean h2 | {' | '.join(TESTS)} | Any finding |\n{'|---' * 7}|")
    for name in options.scenarios or SCENARIOS:
        genotypes, traits = SCENARIOS[name](options.traits)
        result = heritas.diagnose(
            genotypes, traits, pcs=0, subsets=0, draws=479, threads=options.threads
        )
        print(f"| {name} | {' | '.join(rates(result))} |", flush=True)


if __name__ == "__main__":
    main()
