seed: 0
out: outputs/${now:%Y-%m-%d_%H-%M-%S-%f}

# Where the model will be used; null means the prevalence in the training rows.
prevalence: null
# By default a model flags enough to catch as many cases as the questionnaire's rule, or 90% where there is none.
threshold:
  sensitivity: null  # catch this share of cases
  risk: null  # or flag from this probability

# Each of these stops a study, unless it is meant.
allow:
  giveaway: false  # an input gives the label away
  reversed_score: false  # high scores go with a negative label

federation:
  rounds: 20
  local_epochs: 2
  participation: 1.0
  strategy: fedavg  # fedavg, fedprox, fedadam
  proximal_mu: 0.01
  server_learning_rate: 0.1
