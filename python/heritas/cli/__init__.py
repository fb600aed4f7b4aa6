"""The command line: a client of the public API.

Modules here import the library inside their functions, so that `--help` never loads NumPy.
"""

import gc
import os


def main() -> None:
    # The core brings its own threads. BLAS's would only spin while the libraries load.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Imports make many objects and no garbage.
    gc.set_threshold(200_000)
    from heritas.cli.app import app

    try:
        app(prog_name="heritas")
    finally:
        gc.freeze()
