defaults:
  - parts/reading@_here_
  - _self_
  - quiet_hydra

model: ???  # a run's folder, its model/, or one of its models/NAME/
input: ???
output: ???  # a new CSV file
prevalence: null  # where the model is used; null means the prevalence in its training rows
keep: null  # a name under which the model's folder keeps the reading settings, to use again with reading=
