"""Counts that add up across sites, and the measures and intervals made from them."""
