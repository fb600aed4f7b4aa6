from fractions import Fraction
from math import factorial


def hardy_weinberg_p(two, one, none):
    """In exact arithmetic, over every number of heterozygotes that the allele counts allow."""
    counted, other = 2 * two + one, 2 * none + one
    weights = {
        hets: Fraction(
            2**hets,
            factorial(hets) * factorial((counted - hets) // 2) * factorial((other - hets) // 2),
        )
        for hets in range(one % 2, min(counted, other) + 1, 2)
    }
    return float(sum(w for w in weights.values() if w <= weights[one]) / sum(weights.values()))
