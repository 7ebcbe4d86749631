"""Any measure on any slice, for one model or two: figures, chance and rankings."""
