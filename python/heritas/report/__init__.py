"""Results as files, figures and pages for people."""
