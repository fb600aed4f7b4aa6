"""How often each rank test finds a genetic dimension that is not there, at the 5% level.

python bench/rank_errors.py [--test NAME] [--datasets N] [--unequal] [DESIGN ...]
"""

import argparse
import sys
from pathlib import Path

from heritas.runtime import using_threads

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from twins.designs import DESIGNS, UNEQUAL, error_rate

REPLICATES = {"calibrated": 99, "likelihood-ratio": None, "sztepanacz-blows": 400}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", metavar="DESIGN", help=f"of {DESIGNS}")
    parser.add_argument("--test", choices=REPLICATES, default="calibrated")
    parser.add_argument("--datasets", type=int, default=1000)
    parser.add_argument("--unequal", action="store_true", help="unequal, correlated residuals")
    options = parser.parse_args()
    settings = {"rank_test": options.test, "residual": UNEQUAL if options.unequal else None}
    print("| Design | Rank 0 | Rank 1 | Rank 2 |\n|---|---|---|---|")
    for design in options.designs or DESIGNS:
        settings["replicates"] = REPLICATES[options.test]
        with using_threads(1):
            rates = [error_rate(design, rank, options.datasets, **settings) for rank in range(3)]
        print(f"| {design} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
