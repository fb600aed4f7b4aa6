"""The compiled core. Each function is documented in its header under cpp/heritas."""

from collections.abc import Callable
from enum import Enum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from heritas.arrays import Float32s, Floats, Indices, Mask, PackedCalls

# Threads and instruction sets
def thread_count() -> int: ...
def set_thread_count(threads: int, /) -> None: ...
def supported_isas() -> list[str]: ...
def use_isa(name: str, /) -> None: ...

# Genotypes
def count_codes(packed: PackedCalls, samples: int, /) -> NDArray[np.int32]: ...
def unpack(packed: PackedCalls, samples: int, values: Float32s, /) -> Float32s: ...
def select_samples(packed: PackedCalls, samples: int, chosen: Indices, /) -> PackedCalls: ...
def pack(dosages: Float32s, /) -> PackedCalls | None: ...
def pack_counts(counts: NDArray[np.int8], /) -> PackedCalls: ...
def mark_missing(dosages: Float32s, /) -> bool: ...

# Quality control
def sum_dosages(dosages: Float32s, /) -> Floats: ...
def count_missing_by_sample(packed: PackedCalls, samples: int, /) -> NDArray[np.int32]: ...
def hardy_weinberg_p(counts: NDArray[np.int32], /) -> Floats: ...
def fisher_exact_p(tables: NDArray[np.int32], /) -> Floats: ...

# Relatedness
class GrmAccumulator:
    def __init__(
        self,
        values: Float32s,
        counts: Float32s | None,
        samples: int,
        variants: int,
        first: int,
        last: int,
        working_bytes: int,
    ) -> None: ...
    def add_calls(self, packed: PackedCalls, means: Floats, weights: Floats, /) -> None: ...
    def add_dosages(self, dosages: Float32s, means: Floats, weights: Floats, /) -> None: ...
    def finish(self, keeps_counts: bool, /) -> tuple[bool, int, int]: ...

def packed_multiply(values: Float32s, block: Floats, /) -> Floats: ...
def update_packed(
    values: Float32s, left: Floats, right: Floats, factors: Floats, /
) -> Float32s: ...
def off_diagonal_products(matrices: tuple[Float32s, ...], /) -> Floats: ...
def off_diagonal_histogram(values: Float32s, bins: int, /) -> tuple[list[int], float, float]: ...
def packed_select(values: Float32s, chosen: Indices, /) -> Float32s: ...

# Relatives
class Treelets:
    def __init__(self, values: Float32s, /) -> None: ...
    def smooth(self, threshold: float, /) -> Float32s: ...

def count_related(values: Float32s, cutoff: float, /) -> int: ...
def related_pairs(
    values: Float32s, cutoff: float, /
) -> tuple[NDArray[np.int32], NDArray[np.int32], Float32s]: ...
def choose_unrelated(
    first: NDArray[np.int32], second: NDArray[np.int32], ranks: Indices, kept: Mask
) -> None: ...

# LD
class Band:
    def add_calls(
        self, packed: PackedCalls, samples: int, counts: NDArray[np.int32], /
    ) -> None: ...
    def add_dosages(self, dosages: Float32s, /) -> None: ...

class ScoreBand(Band):
    def __init__(self, ends: Indices, bias: float, annotations: Floats, sums: Floats) -> None: ...

class ValueBand(Band):
    def __init__(self, ends: Indices, values: Floats) -> None: ...

class LinkBand(Band):
    def __init__(self, ends: Indices, threshold: float, pairwise: bool, /) -> None: ...
    def has_later_link(self) -> Mask: ...
    def prune(self, starts: Indices, stops: Indices, maf: Floats, kept: Mask) -> None: ...

def nonnegative_weights(
    ends: Indices, values: Floats, starts: Indices, stops: Indices, /
) -> list[Floats]: ...

# Stochastic REML
class StochasticFit(TraitFit):
    error_covariance: Floats
    likelihood_error: float
    probes: int
    nested_log_likelihood: float | None

def first_probes(components: int, /) -> int: ...
def fit_stochastic(
    components: tuple[_OperatorLike, ...],
    traces: Floats,
    basis: Floats,
    traits: Floats,
    *,
    constrain: bool,
    is_absent: list[bool],
    accuracy: float,
    seed: int,
    dimensions: int,
    runs: int,
    on_pass: Callable[[], None],
) -> list[StochasticFit]: ...

# Operators
class _OperatorLike(Protocol):
    @property
    def size(self) -> int: ...
    def multiply(self, block: Floats, /) -> Floats: ...

class Operator:
    @property
    def size(self) -> int: ...
    def multiply(self, block: Floats, /) -> Floats: ...

class PackedSymmetric(Operator):
    def __init__(self, values: Float32s) -> None: ...

class Rescaled(Operator):
    def __init__(self, inner: _OperatorLike, scale: Floats, shift: Floats, /) -> None: ...

class Restricted(Operator):
    def __init__(self, inner: _OperatorLike, rows: Indices, /) -> None: ...

class GenotypeBlock: ...

class GenotypeMatrix(Operator):
    def __init__(
        self, samples: int, edges: list[int], supply: Callable[[int], GenotypeBlock], limbs: int, /
    ) -> None: ...
    def refine(self) -> None: ...
    def transposed_times(self, by_sample: Floats, /) -> Floats: ...
    def times(self, by_variant: Floats, /) -> Floats: ...

SPARSE_SHARE: float

def block_of_calls(
    packed: PackedCalls, samples: int, centre: Floats, scale: Floats, /
) -> GenotypeBlock: ...
def block_of_dosages(dosages: Float32s, centre: Floats, scale: Floats, /) -> GenotypeBlock: ...
def sum_by_sample(packed: PackedCalls, samples: int, values: Float32s, /) -> Floats: ...
def leading_eigenpairs(
    matrix: _OperatorLike, count: int, tolerance: float, max_passes: int, seed: int, /
) -> tuple[Floats, Floats, Floats, bool, int]: ...

# Krylov spaces
class Lanczos:
    frontier: Floats
    projection: Floats
    def __init__(self, start: Floats, /) -> None: ...
    def extend(self, image: Floats, /) -> None: ...

class Quadrature:
    nodes: Floats
    weights: Floats
    def apply(self, values: Floats, /) -> Floats: ...

class ContrastMatrix:
    """A `Mixture` of one component."""

    size: int
    trace: float
    def __init__(self, matrix: _OperatorLike, trace: float, basis: Floats, /) -> None: ...
    def multiply(self, block: Floats, /) -> Floats: ...
    def quadratures(
        self, starts: list[Floats], scale: float, shift: float, tolerance: float, dimensions: int, /
    ) -> list[Quadrature]: ...

# REML
class FitStatus(Enum):
    converged = 0
    stalled = 1
    iteration_cap = 2

class TraitFit:
    variances: Floats
    covariance: Floats
    is_identified: list[bool]
    log_likelihood: float
    iterations: int
    status: FitStatus
    projected_y: Floats
    fixed_effects: Floats
    fixed_covariance: Floats
    smallest_pivot: float

class DenseReml:
    def __init__(self, grms: tuple[Float32s, ...], basis: Floats, is_large: bool, /) -> None: ...
    def fit(self, y: Floats, constrain: bool, /) -> TraitFit: ...
    def nested_log_likelihood(
        self, y: Floats, constrain: bool, full: TraitFit, is_absent: list[bool], /
    ) -> float | None: ...

def fit_banded(
    grm: Float32s, basis: Floats, traits: Floats, constrain: bool, is_large: bool, /
) -> list[TraitFit]: ...

# Several traits
class RandomTerm:
    inbreeding: Floats
    def __init__(self, parents: Indices, levels: Indices, /) -> None: ...
    def multiply(self, block: Floats, /) -> Floats: ...

class CovarianceModel:
    def evaluate(self, point: Floats, /) -> tuple[float, Floats, Floats] | None: ...

class RecordModel(CovarianceModel):
    def one_step_estimates(self, point: Floats, replicates: int, seed: int, /) -> Floats: ...

class StrataModel(CovarianceModel):
    def __init__(self, mean_squares: list[Floats], df: Floats, coefficients: Floats, /) -> None: ...

class SpectralModel(RecordModel):
    def __init__(
        self, eigenvalues: Floats, values: Floats, columns: Floats, applies: Mask, /
    ) -> None: ...

class SparseModel(RecordModel):
    bytes: float
    def __init__(
        self, random: list[RandomTerm], values: Floats, columns: Floats, applies: Mask, /
    ) -> None: ...

class DenseModel(RecordModel):
    def __init__(
        self, grms: tuple[Float32s, ...], values: Floats, columns: Floats, applies: Mask, /
    ) -> None: ...

class CovarianceFit:
    parameters: Floats
    covariance: Floats
    is_identified: list[bool]
    log_likelihood: float
    iterations: int
    status: FitStatus

class Prior:
    def __init__(self, scale: Floats, df: float, expansion: float, /) -> None: ...

class Schedule:
    def __init__(self, chains: int, burn_in: int, kept: int, thin: int, seed: int, /) -> None: ...

def rotate_to_spectrum(
    grm: Float32s, basis: Floats, block: Floats, is_large: bool, /
) -> tuple[Floats, Floats]: ...
def fit_covariances(
    models: list[CovarianceModel],
    starts: Floats,
    is_bounded: bool,
    ranks: list[int],
    tolerance: float,
    max_iterations: int,
    /,
) -> list[CovarianceFit]: ...
def sample_spectral(
    eigenvalues: Floats,
    values: Floats,
    zero_rows: list[tuple[float, int]],
    priors: list[Prior],
    schedule: Schedule,
    /,
) -> list[Floats]: ...
def sample_records(
    values: Floats,
    shared_basis: Floats,
    own_bases: list[Floats],
    terms: list[RandomTerm | Floats],
    priors: list[Prior],
    schedule: Schedule,
    /,
) -> list[Floats]: ...

# Association
class Tests:
    beta: Floats
    se: Floats
    log10_p: Floats
    frequency: Floats
    called: Floats

class LinearScan:
    def __init__(self, samples: int, cohorts: list[tuple[Indices, Floats, Floats]], /) -> None: ...
    def test_calls(self, packed: PackedCalls, /) -> Tests: ...
    def test_dosages(self, dosages: Float32s, /) -> Tests: ...

class MixedScan:
    def __init__(self, samples: int, /) -> None: ...
    def fit(
        self, grm: Float32s, basis: Floats, y: Floats, trace_error: float, /
    ) -> tuple[float, bool, float]: ...
    def test_calls(self, packed: PackedCalls, /) -> Tests: ...
    def test_dosages(self, dosages: Float32s, /) -> Tests: ...

def log10_student_p(t: float, df: float, /) -> float: ...

# Summary statistics
class KeyIndex:
    def __init__(self, keys: Indices) -> None: ...
    def find(self, wanted: Indices, /) -> Indices: ...

class Weighting:
    def __init__(
        self, intercepts: list[float], slopes: list[float], mean_size: float, /
    ) -> None: ...

def block_moments(
    scores: Floats,
    columns: list[Floats],
    is_used: Mask,
    weighting: Weighting | None,
    edges: Indices,
    /,
) -> Floats: ...

# Text
class CellKind(Enum):
    number = 0
    logarithm = 1
    key = 2
    allele = 3
    chromosome = 4
    place = 5

class Notation(Enum):
    whole = 0
    significant = 1
    power_of_ten = 2
    nine_digits = 3
    exact = 4

class TextLayout:
    def __init__(self, delimiter: str, decimal: str, width: int, missing: list[str], /) -> None: ...

class Fault:
    line: int
    column: int
    width: int
    cell: bytes

CHROMOSOME_STRIDE: int

def parse_columns(
    text: bytes, layout: TextLayout, fields: list[tuple[int, CellKind]], /
) -> tuple[Indices, int, Fault | None]: ...
def format_rows(columns: list[bytes | tuple[Floats, Notation]], rows: int, /) -> bytes: ...
