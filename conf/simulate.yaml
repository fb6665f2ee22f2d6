defaults:
  - common
  - simulated_sites
  - federated_track
  - elm_track
  - _self_
  - data: demo
  - engine: ray
  - search: dragonfly
  - evaluation: holdout
  - quiet_hydra

# What a simulation trains beside the federated models, on the same test rows.
compare:
  pooled: true
  site_alone: true
  gso_elm: true
