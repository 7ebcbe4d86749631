"""Typed, frozen settings, and how YAML files and flags become them."""
