defaults:
  - _self_
  - data: demo
  - quiet_hydra

out: null  # a folder for metrics.json, or for the drafted schema.yaml
keep: null  # a new YAML file for the reading settings, to use again with data.reading=
