"""Every figure, taken from one match table or from two side by side."""
