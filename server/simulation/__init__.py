"""A federation simulated from data that one person may see in full."""
