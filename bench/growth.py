"""Times the Python functions at three sizes, and on one thread against two.

    python bench/growth.py --data FOLDER [FUNCTION ...]

Each call has a process of its own, whose start and imports are not timed.
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import heritas
from heritas.runtime import using_threads
from workloads import cohort, trait_table

SAMPLES, VARIANTS = (500, 8000, 50_000), 20_000

# Each takes the genotypes' prefix and a table of one trait.
FUNCTIONS: dict[str, Callable[[Path, Path], object]] = {
    "filter": lambda data, _: heritas.open_genotypes(data).filter(maf=0.1, mind=0.1, hwe=1e-6),
    "grm": lambda data, _: heritas.grm(data),
    "write_grm": lambda data, _: written_grm(data),
    "pca": lambda data, _: heritas.pca(data),
    "ldscore": lambda data, _: heritas.ldscore(data, window_kb=1000),
    "gwas": heritas.gwas,
    "gwas --loco": lambda data, trait: heritas.gwas(data, trait, loco=True),
    "reml": heritas.reml,
    "haseman_elston": heritas.haseman_elston,
    "randomised_he": heritas.randomised_he,
    "gmatrix": lambda data, _: heritas.gmatrix(trait_table(data, 2), grm=heritas.grm(data)),
    "h2": heritas.h2,
    "diagnose": heritas.diagnose,
    "simulate": lambda data, _: heritas.simulate(data, causal=1000, traits=10),
    "compare": lambda data, _: heritas.compare(data, method="sc", replicates=10, causal_maf="all"),
}
NOT_AT_THE_LARGEST = ("write_grm", "gwas --loco", "haseman_elston", "gmatrix", "compare")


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
    with using_threads(threads):
        start = time.perf_counter()
        FUNCTIONS[name](*inputs)
        seconds = time.perf_counter() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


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
