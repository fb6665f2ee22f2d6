defaults:
  - common
  - simulated_sites
  - elm_track
  - _self_
  - data: demo
  - evaluation: holdout
  - quiet_hydra

elm:
  repeats: 3
