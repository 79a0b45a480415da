"""Showing results: figures, reports, exported fragments and the fieldbook."""
