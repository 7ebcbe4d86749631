"""Synthetic clips and simulated detectors, for the examples, the tests and the benchmarks.

Nothing here imports pytest_mono3d, so its geometry is an independent answer.
"""
