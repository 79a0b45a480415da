"""Regret, recovery, detection and admission, as pure functions on arrays."""
