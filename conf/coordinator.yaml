defaults:
  - _self_
  - quiet_hydra

folder: federation  # the coordinator's keys, roster and logs
