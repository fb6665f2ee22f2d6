defaults:
  - _self_
  - data: demo
  - quiet_hydra

out: null  # a folder for metrics.json, or for the drafted schema.yaml
