import os
from pathlib import Path

# The twins' matrices are small, and idle BLAS threads would spin against the core's.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from heritas import _core
from heritas.cli.app import app

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("HERITAS_EXAMPLES", 25)),
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of real genotypes and peers' outputs, which is not distributed with Heritas."""
    beside_checkout = Path(__file__).parents[2] / "shared" / "reference"
    folder = Path(os.environ.get("HERITAS_REFERENCE", beside_checkout))
    if not folder.is_dir():
        pytest.skip("no reference data; set HERITAS_REFERENCE")
    return folder


@pytest.fixture(params=_core.supported_isas())
def isa(request):
    """Runs a test once for each instruction set that this CPU has."""
    _core.use_isa(request.param)
    yield request.param
    _core.use_isa(_core.supported_isas()[-1])


@pytest.fixture
def command():
    """Runs a command line, checks its exit status, and returns what it printed."""

    def run(words, status=0, out="out"):
        words = words.split() if isinstance(words, str) else list(map(str, words))
        result = CliRunner().invoke(app, [*words, "--out", str(out)] if out else words)
        assert result.exit_code == status, result.output or result.exception
        return result.output

    return run
