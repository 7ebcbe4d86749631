"""Pictures, drawn with matplotlib. Needs the `plot` extra."""
