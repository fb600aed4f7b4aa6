"""Times the Python functions at three sizes, and on one thread against two.

    python bench/growth.py --data FOLDER [FUNCTION ...]

Each function has a process of its own, whose start and imports are not timed. A short call is timed
three times, and the best is taken.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import heritas
from heritas import ld
from heritas.io.tables import read_path_list
from heritas.runtime import using_threads
from workloads import cohort, several_grms, status_table, trait_table

SAMPLES, VARIANTS = (500, 8000, 50_000), 20_000

# Each takes the genotypes' prefix, or what its entry in INPUTS makes of that, and a trait's table.
FUNCTIONS: dict[str, Callable[[Any, Path], object]] = {
    "read_table": lambda data, _: heritas.read_table(f"{data}.phen"),
    "open_genotypes": lambda data, _: heritas.open_genotypes(data),
    "filter": lambda data, _: heritas.open_genotypes(data).filter(maf=0.1, mind=0.1, hwe=1e-6),
    "simulate": lambda data, _: heritas.simulate(data, traits=10),
    "gwas": heritas.gwas,
    "ldscore": lambda data, _: heritas.ldscore(data, window_kb=1000),
    "prune": lambda data, _: ld.prune(data),
    "thin": lambda data, _: ld.thin(data),
    "ldak_weights": lambda data, _: ld.ldak_weights(data),
    "ldsc": lambda given, _: heritas.ldsc(*given),
    "pca": lambda data, _: heritas.pca(data),
    "project": lambda given, _: heritas.project(*given),
    "grm": lambda data, _: heritas.grm(data),
    "write_grm": lambda data, _: written_grm(data),
    "read_grm": lambda stored, _: heritas.read_grm(stored),
    "merge_grms": lambda halves, _: heritas.merge_grms(halves),
    "haseman_elston": heritas.haseman_elston,
    "pcgc": lambda given, _: heritas.pcgc(*given, prevalence=0.1),
    "randomised_he": heritas.randomised_he,
    "reml": heritas.reml,
    "gmatrix": lambda data, _: heritas.gmatrix(trait_table(data, 2), grm=heritas.grm(data)),
    "gwas --loco": lambda data, trait: heritas.gwas(data, trait, loco=True),
    "compare": lambda data, _: heritas.compare(data, method="sc", replicates=10, causal_maf="all"),
    "h2": heritas.h2,
    "diagnose": heritas.diagnose,
}
INPUTS: dict[str, Callable[[Path], object]] = {
    "ldsc": lambda data: (heritas.gwas(data, trait_table(data, 1)), heritas.ldscore(data)),
    "project": lambda data: (data, heritas.pca(data).loadings),
    # Not a GRM with the genotypes' own prefix, which the other functions would then take.
    "read_grm": lambda data: read_path_list(several_grms(data, 2))[0],
    "merge_grms": lambda data: read_path_list(several_grms(data, 2)),
    "pcgc": lambda data: (data, status_table(data)),
}
# At the largest size these take minutes, or tens of GB of disk or of memory.
NOT_AT_THE_LARGEST = (
    *("write_grm", "read_grm", "merge_grms", "pcgc", "gmatrix", "gwas --loco"),
    *("compare", "h2", "diagnose"),
)
REPEATS, PATIENCE = 3, 5


def written_grm(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        heritas.write_grm(data, Path(folder) / "out")


def prepared(folder: Path, samples: int) -> tuple[Path, Path]:
    prefix = cohort(folder, samples, VARIANTS)
    trait_table(prefix, 2)
    return prefix, trait_table(prefix, 1)


def timed(name: str, inputs: tuple[Path, Path], threads: int) -> tuple[float, float]:
    """Seconds, and the process's peak in GB."""
    for public in heritas.__all__:
        getattr(heritas, public)
    given, times = INPUTS.get(name, Path)(inputs[0]), []
    with using_threads(threads):
        while len(times) < REPEATS and sum(times) < PATIENCE:
            start = time.perf_counter()
            FUNCTIONS[name](given, inputs[1])
            times.append(time.perf_counter() - start)
    return min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", metavar="FUNCTION", help=", ".join(FUNCTIONS))
    parser.add_argument("--data", type=Path, required=True, help="where inputs are made and kept")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    print("| Function |", *(f"{size:,} |" for size in SAMPLES), f"Two threads at {SAMPLES[1]:,} |")
    print("|---" * (len(SAMPLES) + 2) + "|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        inputs = [pool.submit(prepared, options.data, size).result() for size in SAMPLES]
        for name in options.functions or FUNCTIONS:
            own = inputs[:-1] if name in NOT_AT_THE_LARGEST else inputs
            timings = [pool.submit(timed, name, files, 2).result() for files in own]
            alone, _ = pool.submit(timed, name, inputs[1], 1).result()
            cells = [f"{seconds:.2f} s, {peak:.2f} GB" for seconds, peak in timings]
            cells += [""] * (len(inputs) - len(own)) + [f"{alone / timings[1][0]:.1f}x"]
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
