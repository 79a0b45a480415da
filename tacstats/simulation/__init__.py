"""Candidates, policies, trials and verification: the only importer of the C++ arena."""
