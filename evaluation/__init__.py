"""Protocols, metrics from counts that add up across sites, saved models and the report."""
