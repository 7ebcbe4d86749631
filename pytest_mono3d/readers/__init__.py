"""Files to column arrays, a module per format."""
