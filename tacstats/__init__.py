"""Statistics, gate decisions and reports for experiments on adaptive policies."""
