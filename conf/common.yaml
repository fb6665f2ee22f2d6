seed: 0
out: outputs/${now:%Y-%m-%d_%H-%M-%S-%f}

# Where the model will be used; null means the prevalence in the training rows.
prevalence: null
threshold:
  sensitivity: null  # null flags a probability of 0.5 or more

federation:
  clients: 5
  partition: iid  # iid, dirichlet, source, column
  concentration: 0.5  # dirichlet: smaller is more uneven
  column: null  # column: the header that names the site; null takes the schema's
  rounds: 20
  local_epochs: 2
  participation: 1.0
  strategy: fedavg  # fedavg, fedprox, fedadam
  proximal_mu: 0.01
  server_learning_rate: 0.1
