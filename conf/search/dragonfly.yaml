name: dragonfly
population: 10
iterations: 10  # generations, the random first one included
stop_early: true  # candidates that trail after 10% or 30% of the rounds train no further
