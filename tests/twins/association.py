import numpy as np
from scipy import optimize, stats


def linear_scan(dosages, y, covariates):
    """Rows of beta, SE and p, each variant fitted alone on the samples that have everything."""
    results = np.full((3, dosages.shape[1]), np.nan)
    for variant, x in enumerate(dosages.T):
        used = ~np.isnan(x + y)
        design = np.column_stack([covariates[used], x[used]])
        rank = np.linalg.matrix_rank(design) if used.any() else 0
        if used.sum() <= rank or rank == np.linalg.matrix_rank(design[:, :-1]):
            continue
        inverse, df = np.linalg.pinv(design), used.sum() - rank
        effects = inverse @ y[used]
        se = np.linalg.norm(y[used] - design @ effects) * np.linalg.norm(inverse[-1]) / df**0.5
        results[:, variant] = effects[-1], se, 2 * stats.t.sf(abs(effects[-1] / se), df)
    return results


def chromosome_sum(dosages):
    """A GRM with per-pair denominators, times its number of variants."""
    frequency = np.nanmean(dosages, axis=0) / 2
    varies = (frequency > 0) & (frequency < 1)
    z = (dosages - 2 * frequency)[:, varies] / np.sqrt(2 * frequency * (1 - frequency))[varies]
    called = 1.0 - np.isnan(z)
    return np.nan_to_num(z) @ np.nan_to_num(z).T / (called @ called.T) * varies.sum(), varies.sum()


def loco_scan(dosages, chromosomes, y, covariates):
    """Rows of beta and SE by generalised least squares, with REML on the other chromosomes."""
    sums = {name: chromosome_sum(dosages[:, chromosomes == name]) for name in set(chromosomes)}
    contrasts = np.linalg.svd(covariates)[0][:, covariates.shape[1] :]
    centred = np.nan_to_num(dosages - np.nanmean(dosages, axis=0))
    results = np.empty((2, dosages.shape[1]))
    for name in sums:
        total, count = map(sum, zip(*(sums[other] for other in sums if other != name), strict=True))
        values, vectors = np.linalg.eigh(contrasts.T @ total @ contrasts / count)
        rotation = (contrasts @ vectors).T
        x, rotated = rotation @ centred[:, chromosomes == name], rotation @ y

        def deviance(share, values=values, rotated=rotated):
            v = share * values + 1 - share
            return np.log(v).sum() + len(v) * np.log((rotated**2 / v).sum())

        bounds = 0, min(1, 1 / (1 - values[0]))
        share = optimize.minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-9}).x
        v = share * values + 1 - share
        v *= (rotated**2 / v).mean()
        information = (x**2).T @ (1 / v)
        results[:, chromosomes == name] = x.T @ (rotated / v) / information, information**-0.5
    return results
