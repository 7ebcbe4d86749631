"""Figures to JSON, text, Markdown, HTML and pictures. Nothing here computes a figure."""
