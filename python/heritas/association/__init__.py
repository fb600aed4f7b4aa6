"""Association scans: linear regression, and the leave-one-chromosome-out mixed model."""

from heritas.association.results import Scan, TraitScan
from heritas.association.scan import gwas, scan_study

__all__ = ["Scan", "TraitScan", "gwas", "scan_study"]
