name: dragonfly
population: 10
iterations: 10  # generations, the random first one included
