"""What each column of summary statistics holds, judged from the whole header."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from heritas.errors import InputError, listed
from heritas.io.cells import plain_name

# Each role's names in order of preference, without case or punctuation.
ROLES = {
    "id": "rsid snp markername markerid predictor id snpid rsnumber rsids rs variantid marker",
    "other_id": "variantid snpid markername markerid id variant",
    "chromosome": "chromosome chrom chr",
    "position": "basepairlocation bp pos position basepair ps",
    "effect_allele": "effectallele a1 ea allele1 testedallele codedallele incallele alt",
    "other_allele": "otherallele a2 allele0 allele2 nea noneffectallele a0 omitted ax",
    "z": "z zscore zstat gczscore",
    "beta": "beta b effect effects logodds logor effectsize",
    "odds_ratio": "oddsratio or hazardratio",
    "se": "standarderror se stderr logorse sebeta",
    "chi_square": "chisq",
    "p": "pvalue p pval gcpvalue pwald",
    "neg_log10_p": "neglog10pvalue neglog10p log10p mlogp",
    "log10_p": "",
    "n": "n obsct totalsamplesize ntotal totaln samplesize nsamples nobs",
    "cases": "ncase ncases ncas casesn nca",
    "controls": "ncontrol ncontrols nctrl ncon controlsn nco",
    "effective_n": "neff neffective effectiven",
    "frequency": "effectallelefrequency eaf a1freq af1 freq1 afallele2 frq freq maf af",
    "info": "info imputationinfo machr2",
    "test": "test",
    "reference_allele": "ref",
    "alternative_allele": "alt",
}
SIZE_ROLES = {"n", "effective_n", "cases", "controls"}

# The names that together mark a program, and those whose meaning is its own.
PROGRAMS: dict[str, tuple[str, dict[str, str]]] = {
    "GWAS-SSF": ("basepairlocation effectallele", {}),
    "PLINK 2": ("id a1 obsct", {"z": "tstat zstat"}),
    # GEMMA's n_miss counts the missing calls, and PLINK 1's NMISS those that are not.
    "GEMMA": ("allele1 allele0 nmiss", {}),
    "PLINK 1": ("snp nmiss", {"n": "nmiss"}),
    "REGENIE": ("genpos allele0 allele1 log10p", {"position": "genpos"}),
    "BOLT-LMM": ("snp genpos allele1 allele0", {"p": "pboltlmminf pboltlmm plinreg"}),
    "SAIGE": ("allele1 allele2 afallele2", {"effect_allele": "allele2", "other_allele": "allele1"}),
    "METAL": ("markername allele1 allele2", {"n": "weight", "log10_p": "logp"}),
    "fastGWA": ("snp a1 a2 af1", {}),
    "LDAK": (
        "predictor a1 a2",
        {"se": "sd", "p": "waldp", "chi_square": "stat", "beta": "direction"},
    ),
    "ldsc": ("snp z n", {}),
}
MUNGED = {"snp", "a1", "a2", "z", "n", "frq"}


@dataclass(frozen=True)
class Header:
    layout: str
    """The program that writes such a header, or "other"."""
    columns: dict[str, str]
    """The column that has each role."""
    is_munged: bool


def recognise(names: Sequence[str], overrides: Mapping[str, str], origin: str) -> Header:
    """`overrides` gives roles to columns where the header has them. "" leaves a role unfilled."""
    if unknown := set(overrides) - set(ROLES):
        raise InputError(f"There is no role {listed(unknown)}, only {', '.join(ROLES)}.")
    plain = {plain_name(name): name for name in reversed(names)}
    layout = next(
        (p for p, (marks, _) in PROGRAMS.items() if {*marks.split()} <= {*plain}), "other"
    )
    own = PROGRAMS[layout][1] if layout in PROGRAMS else {}

    columns = {
        role: plain[key]
        for role, name in overrides.items()
        if (key := plain_name(name)) and key in plain
    }
    ignored = {role for role, name in overrides.items() if not name}
    if {"n", "effective_n"} & {*columns}:  # Counts of cases would outrank the size that was named.
        ignored |= SIZE_ROLES
    for known in own, ROLES:
        for role, candidates in known.items():
            free = [plain[key] for key in candidates.split() if key in plain]
            free = [name for name in free if name not in columns.values()]
            if free and role not in ignored:
                columns.setdefault(role, free[0])
    if repeated := [name for name in columns.values() if names.count(name) > 1]:
        raise InputError(f"{origin} has more than one column named {listed(repeated)}.")

    found = f"Its columns are {listed(names, 30)}. Name the right ones with --columns, as in"
    if not {"id", "other_id"} & {*columns} and not {"chromosome", "position"} <= {*columns}:
        raise InputError(f"{origin} gives variants neither names nor positions. {found} id=NAME.")
    has_ratio = "se" in columns and {"beta", "odds_ratio"} & {*columns}
    if not has_ratio and not {"z", "chi_square", "p", "neg_log10_p", "log10_p"} & {*columns}:
        raise InputError(f"{origin} has no Z, p-value, or effect with its SE. {found} p=NAME.")
    ordered = {role: columns[role] for role in ROLES if role in columns}
    return Header(layout, ordered, layout == "ldsc" and {*plain} <= MUNGED)
