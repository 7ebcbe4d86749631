"""Reports, lists of objects and scenes: what a table shows, as plain values."""
