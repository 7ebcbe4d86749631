"""Frames, labels and detections as named columns, and the table that holds them."""
