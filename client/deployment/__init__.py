"""A site of a real federation, and what it and the coordinator must agree on."""
