defaults:
  - common
  - elm_track
  - _self_
  - data: demo
  - evaluation: holdout
  - quiet_hydra

elm:
  repeats: 3
