"""Hydra configuration: defaults in YAML, their types and bounds in `settings`."""
