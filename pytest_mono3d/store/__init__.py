"""What is kept on disk: match tables, baselines, the label cache and a run's working files."""
