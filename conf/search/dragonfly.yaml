name: dragonfly
population: 10
iterations: 10  # generations at most, the random first one included
patience: 2  # the search ends after this many generations without a real gain in F; null goes through all
stop_early: true  # candidates that trail after 10% or 30% of the rounds train no further
