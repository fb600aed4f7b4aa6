"""The result of `heritas.compare`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from heritas.counts import FilterCount
from heritas.display import Displayed, Parts
from heritas.simulation import Architecture


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """How each method did on each architecture."""

    fits: pd.DataFrame
    """A row for each architecture, replicate and method. Those not `fitted` count in no mean."""
    partition: pd.DataFrame
    """For each architecture, method and MAF bin: the true h2, and the estimates' mean and SD."""
    tagging: pd.DataFrame
    """For each architecture: the mean r2 of causal variants with markers, and among markers."""
    architectures: Mapping[str, Architecture]
    samples: int
    variants: int
    """Those left after quality control and the relatedness cutoff."""
    settings: Mapping[str, Any]
    counts: tuple[FilterCount, ...]
    notes: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each architecture and method.

        `sd` is the true SE, and `reported_se` the root mean square of those that the method gave.
        """
        return self._performance.copy()

    def summary(self) -> pd.DataFrame:
        """`to_frame`, rounded and as text, for people to read."""
        table = self._performance
        return pd.DataFrame(
            {
                **{"architecture": table["architecture"], "method": table["method"]},
                "fits": table["fits"],
                "true h2": _text(table["true_h2"], "g"),
                "mean h2": _text(table["mean"]),
                "bias (SE)": _text(table["bias"], "+.3f") + " (" + _text(table["bias_se"]) + ")",
                **{"SD": _text(table["sd"]), "reported SE": _text(table["reported_se"])},
                **{"RMSE": _text(table["rmse"]), "coverage": _text(table["coverage"], ".0%")},
            }
        )

    def partition_summary(self) -> pd.DataFrame:
        table = self.partition
        shown = {"true h2": _text(table["true_h2"]), "mean": _text(table["mean"])}
        return table[["architecture", "method", "bin"]].assign(**shown, SD=_text(table["sd"]))

    def tagging_summary(self) -> pd.DataFrame:
        table = self.tagging
        ratio = _text(table["ratio"], ".2f") + " (" + _text(table["ratio_se"], ".2f") + ")"
        return pd.DataFrame(
            {
                "architecture": table["architecture"],
                "causal": _text(table["causal"], ",") + " of " + _text(table["eligible"], ","),
                "causal-marker r2": _text(table["causal_r2"], ".2e"),
                "marker-marker r2": _text(table["marker_r2"], ".2e"),
                "ratio (SE)": ratio,
            }
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": dict(self.settings),
            "counts": [asdict(count) for count in self.counts],
            **{"samples": self.samples, "variants": self.variants, "notes": list(self.notes)},
            "architectures": {name: asdict(own) for name, own in self.architectures.items()},
            "results": self._performance.to_dict("records"),
            "partition": self.partition.to_dict("records"),
            "tagging": self.tagging.to_dict("records"),
        }

    def _parts(self) -> Parts:
        return [self.summary(), *self.notes]

    @cached_property
    def _performance(self) -> pd.DataFrame:
        rows = []
        for (architecture, method), own in self.fits.groupby(
            ["architecture", "method"], sort=False
        ):
            fits, truth = own[own["fitted"]], own["true_h2"].iloc[0]
            h2 = fits["h2"]
            rows.append(
                {
                    **{"architecture": architecture, "method": method, "true_h2": truth},
                    **{"fits": len(fits), "failed": len(own) - len(fits), "mean": h2.mean()},
                    **{"bias": h2.mean() - truth, "bias_se": h2.sem(), "sd": h2.std()},
                    "reported_se": np.sqrt((fits["se"] ** 2).mean()),
                    "rmse": np.sqrt(((h2 - truth) ** 2).mean()),
                    "coverage": ((fits["lower"] <= truth) & (truth <= fits["upper"])).mean(),
                }
            )
        return pd.DataFrame(rows)


def _text(values: pd.Series, form: str = ".3f") -> pd.Series:
    return values.map(lambda value: format(value, form) if np.isfinite(value) else "NA")
