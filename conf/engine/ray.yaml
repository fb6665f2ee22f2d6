name: ray
workers: null  # null is one for each core that has work
address: null  # a running cluster to join; null starts a private one on loopback
