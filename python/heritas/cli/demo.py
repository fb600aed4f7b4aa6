"""heritas demo"""

from heritas.cli.command import Run
from heritas.cli.h2 import report_analysis
from heritas.cli.simulate import sparing_real_data

SAMPLES, VARIANTS, TRUE_H2 = 4000, 30_000, 0.5


def demo(run: Run) -> None:
    """Simulate a small cohort, and run the recommended analysis on it."""
    import heritas
    from heritas.io.plink import write_plink_files
    from heritas.io.tsv import write_tsv
    from heritas.simulation import simulate_genotypes, simulate_traits

    with sparing_real_data(run, [""]):
        genotypes = simulate_genotypes(
            SAMPLES, VARIANTS, maf=(0.002, 0.01, 0.05, 0.2, 0.5), ld=0.7, missing=0.002, seed=1
        )
        traits = simulate_traits(genotypes, h2=TRUE_H2, causal=2000, seed=2)
        write_plink_files(run.out, genotypes.samples, genotypes.variants, [genotypes.calls()])
        write_tsv(traits, run.out.path(".phen"))
    run.report(
        {"true_h2": TRUE_H2},
        f"Simulated {SAMPLES:,} samples and {VARIANTS:,} variants in LD. The true h2 is {TRUE_H2}.",
    )
    report_analysis(run, heritas.h2(genotypes, traits))
