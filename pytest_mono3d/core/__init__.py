"""Arrays in, arrays out: NumPy only, with no files, printing or pytest."""
