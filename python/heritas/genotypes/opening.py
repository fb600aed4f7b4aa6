"""From whatever the user holds to a view."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from heritas.arrays import PathLike
from heritas.errors import InputError
from heritas.genotypes.view import Genotypes
from heritas.io.array import ArraySource
from heritas.io.formats import Format, locate, open_source
from heritas.io.sets import SourceSet
from heritas.io.source import Source
from heritas.runtime import using_threads
from heritas.samples import Samples

GenotypesLike: TypeAlias = Genotypes | PathLike | Sequence[PathLike] | NDArray[Any] | pd.DataFrame


def open_genotypes(
    data: GenotypesLike,
    *,
    format: Format | None = None,
    sample_file: PathLike | None = None,
    variants: pd.DataFrame | None = None,
    samples: Samples | Iterable[object] | None = None,
    threads: int | None = None,
) -> Genotypes:
    """Open genotypes as a lazy view. A view is returned as it is.

    Args:
        data: A file or prefix; a list of them, such as one for each chromosome; or a samples x
            variants array of allele counts or dosages, with NaN for missing.
        format: "bed", "pgen", "bgen" or "vcf" (also for BCF). By default it is found from the
            suffix, or for a prefix is the first of those that exists.
        sample_file: The .sample file of BGEN data, if it is not beside them.
        variants: For an array, any of the columns chromosome, id, cm, position, allele and
            other_allele. Without chromosomes, every variant is autosomal.
        samples: For an array, the samples' IDs. By default they are "0", "1" and so on.
    """
    if isinstance(data, Genotypes):
        if variants is not None or samples is not None:
            raise InputError("Only an array takes `variants` or `samples`; a view has its own.")
        return data
    items = data if isinstance(data, list | tuple) else [data]
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    with using_threads(threads):
        if not paths:
            source: Source = ArraySource(data, variants, samples)  # type: ignore[arg-type]
        elif variants is not None or samples is not None or len(paths) < len(items):
            raise InputError("Files cannot be mixed with arrays, nor take `variants` or `samples`.")
        else:
            source = _open_files(paths, format, sample_file)
    shape = np.arange(len(source.samples)), np.arange(len(source.variants))
    return Genotypes(source, *shape, source.counts)


def _open_files(
    paths: Sequence[PathLike], format: Format | None, sample_file: PathLike | None
) -> Source:
    places = [locate(path, format) for path in paths]
    ((commonest, times),) = Counter(path.resolve() for _, path in places).most_common(1)
    if times > 1:
        raise InputError(f"{commonest} is listed {times} times among the genotype files.")
    parts = [open_source(*place, sample_file, len(places)) for place in places]
    return parts[0] if len(parts) == 1 else SourceSet(parts)
