"""Run these from the repository's root. The docs give each command beside its figures."""
