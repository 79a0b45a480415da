"""Checking a simulated study: every fight played again, and every choice reconstructed."""
