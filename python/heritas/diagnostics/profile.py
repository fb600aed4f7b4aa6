"""Thousands of one-GRM REML fits at once, in the GRM's eigenbasis.

With eigenvalues d_i, each m_i times, and s_i a trait's sum of squares along them, the variances are
v_i = 1 + h (d_i - 1), and with the total variance profiled out

    -2 log L(h) = sum m_i log v_i + (sum m_i) log sum s_i / v_i.
"""

from typing import NamedTuple

import numpy as np

from heritas.arrays import Floats

POINTS = 400
LIMITS = -1.0, 2.0


class Fits(NamedTuple):
    h2: Floats
    se: Floats


def fit_profiles(nodes: Floats, squares: Floats, mass: Floats | None = None) -> Fits:
    """Unconstrained estimates for `squares`, which is nodes x traits.

    >>> nodes = np.array([0.5, 1.5])
    >>> fit_profiles(nodes, 1 + 0.3 * (nodes[:, None] - 1)).h2.round(4)
    array([0.3])
    """
    mass = np.ones(len(nodes)) if mass is None else mass
    excess = nodes - 1
    low = max(LIMITS[0], -1 / max(excess.max(), 1e-9))
    high = min(LIMITS[1], -1 / min(excess.min(), -1e-9))
    # The points crowd towards the limits, where V nears singular and the likelihood bends sharply.
    turns = np.pi * (np.arange(POINTS) + 0.5) / POINTS

    def h2_at(turn: Floats) -> Floats:
        return np.asarray(low + (high - low) * (1 - np.cos(turn)) / 2)

    variances = 1 + np.outer(h2_at(turns), excess)
    cost = (np.log(variances) @ mass)[:, None] + mass.sum() * np.log((1 / variances) @ squares)
    best, traits = cost.argmin(axis=0).clip(1, POINTS - 2), np.arange(cost.shape[1])
    before, at, after = (cost[best + offset, traits] for offset in (-1, 0, 1))
    step = (before - after) / (2 * np.maximum(before + after - 2 * at, 1e-300))
    h2 = h2_at(turns[best] + step.clip(-1, 1) * np.pi / POINTS)

    slopes = excess / (1 + np.outer(h2, excess))
    information = (slopes**2 @ mass - (slopes @ mass) ** 2 / mass.sum()) / 2
    return Fits(h2, 1 / np.sqrt(np.maximum(information, 1e-12)))
