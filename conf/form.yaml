defaults:
  - _self_
  - quiet_hydra

model: ???  # a run's folder, its model/, or one of its models/NAME/
prevalence: null  # where the model is used; null means the prevalence in its training rows
port: 8750  # on this computer only; 0 takes any free one
