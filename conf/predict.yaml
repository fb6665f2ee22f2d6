defaults:
  - parts/reading@_here_
  - _self_
  - quiet_hydra

model: ???  # a run's folder, or the model/ inside it
input: ???
output: ???  # a new CSV file
prevalence: null  # where the model is used; null means the prevalence in its training rows
