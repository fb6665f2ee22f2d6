"""Both papers' experiments, for `server.reproduce`."""
