"""`evaluate`, `compare` and the objects that they return. The plugin and the CLI are fronts on this."""
