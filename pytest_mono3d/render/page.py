"""One self-contained HTML page for an evaluation, a comparison or a pytest run."""
