seed: 0
out: outputs/${now:%Y-%m-%d_%H-%M-%S-%f}

# Where the model will be used; null means the prevalence in the training rows.
prevalence: null
threshold:
  sensitivity: null  # null flags a probability of 0.5 or more

federation:
  rounds: 20
  local_epochs: 2
  participation: 1.0
  strategy: fedavg  # fedavg, fedprox, fedadam
  proximal_mu: 0.01
  server_learning_rate: 0.1
