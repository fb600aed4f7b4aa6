"""Times Sztepanacz and Blows's model, of five traits in 50 lines of 5, within one process.

    python bench/line_designs.py

MCMCglmm is timed too if Rscript is on PATH. It has one thread, so it runs one chain.
"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import heritas
from heritas.multivariate import Gibbs, fit_many
from heritas.multivariate.chains import effective_size
from heritas.simulation import line_design, simulate_design, simulate_lines

THREADS, THIN = 2, 10
NO_G = np.zeros((5, 5))
MCMCGLMM = """
suppressMessages(library(MCMCglmm))
set.seed(1)
flies <- read.csv("{folder}/flies.csv", stringsAsFactors = TRUE)
wishart <- list(V = diag(sapply(flies[-1], var)) / 2, nu = 5.002)
expanded <- list(V = diag(5), nu = 5, alpha.mu = rep(0, 5), alpha.V = 5000 * diag(5))
seconds <- system.time(fit <- MCMCglmm(
  cbind(trait1, trait2, trait3, trait4, trait5) ~ trait - 1, random = ~us(trait):line,
  rcov = ~us(trait):units, family = rep("gaussian", 5), data = flies, verbose = FALSE, DIC = FALSE,
  prior = list(R = wishart, G = list(G1 = {prior})), nitt = 41000, burnin = 1000, thin = {thin}))
write.table(fit$VCV[, which(upper.tri(diag(5), diag = TRUE))], "{folder}/draws", row.names = FALSE,
            col.names = FALSE)
cat(seconds[["elapsed"]])
"""


def time_reml() -> None:
    for name, members in ("5", 5), ("1 to 9", 1 + np.arange(50) % 9):
        design = line_design(50, members)
        values = simulate_design(design, [NO_G, np.eye(5)], datasets=10_000)
        for structure in "unstructured", "bounded":
            start = time.perf_counter()
            fits = fit_many(values, design, structure=structure, threads=THREADS)
            print(
                f"10,000 {structure} fits, lines of {name}: {time.perf_counter() - start:.2f} s; "
                f"{fits.converged.sum():,} converged, {fits.fell_back.sum()} as semidefinite"
            )


def report(name: str, draws: np.ndarray, iterations: int, seconds: float) -> float:
    """By the effective size of G's slowest entry."""
    rate = effective_size(draws).min() / seconds
    print(
        f"{name}: {iterations / seconds:,.0f} iterations and {rate:,.0f} effective draws a second"
    )
    return rate


def time_gibbs() -> None:
    flies = simulate_lines(NO_G)
    for prior in "inverse-wishart", "expanded":
        gibbs = Gibbs(prior, iterations=300_000, burn_in=1000, thin=THIN, chains=THREADS)
        start = time.perf_counter()
        fit = heritas.gmatrix(flies, random="line", gibbs=gibbs, rank_test="none", threads=THREADS)
        seconds = time.perf_counter() - start
        ours = report(
            f"Heritas, {prior}", fit.posterior.draws[..., :15], THREADS * 301_000, seconds
        )
        if not shutil.which("Rscript"):
            continue
        with tempfile.TemporaryDirectory() as folder:
            flies.to_csv(Path(folder) / "flies.csv", index=False)
            script = MCMCGLMM.format(folder=folder, prior=prior.split("-")[-1], thin=THIN)
            seconds = float(subprocess.check_output(["Rscript", "-"], input=script, text=True))
            theirs = report("MCMCglmm", np.loadtxt(Path(folder) / "draws")[None], 41_000, seconds)
        print(f"Ratio: {ours / theirs:.0f}x")


if __name__ == "__main__":
    time_reml()
    time_gibbs()
