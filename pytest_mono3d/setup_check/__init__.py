"""Mistakes in a set-up, which would otherwise pass for a bad model."""
