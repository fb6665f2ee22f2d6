defaults:
  - parts/data@data
  - _self_
  - engine: ray
  - quiet_hydra

table: [alroh, polish, ablations, gso_elm]  # one or several
profile: full  # or quick, which searches less
seed: 2027
out: outputs/${now:%Y-%m-%d_%H-%M-%S-%f}
data:
  name: presets
