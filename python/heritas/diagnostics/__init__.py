"""Whether the one-GRM model suits a trait, and what the GRM's spectrum shows."""

from heritas.diagnostics.checks import Check
from heritas.diagnostics.findings import Finding
from heritas.diagnostics.results import Diagnosis, PaperAnalyses, TraitDiagnosis
from heritas.diagnostics.spectrum import Spectrum

__all__ = ["Check", "Diagnosis", "Finding", "PaperAnalyses", "Spectrum", "TraitDiagnosis"]
