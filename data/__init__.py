"""From a file to a matrix: read, match to a schema, clean, encode, split and partition."""
