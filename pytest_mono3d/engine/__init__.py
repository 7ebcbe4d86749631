"""From a config to a match table: loading, batches of cases, and matching a stored model again."""
