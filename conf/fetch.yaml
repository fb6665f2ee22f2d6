defaults:
  - parts/data@data
  - _self_
  - data: null
  - quiet_hydra

data:
  name: uci  # child, adolescent and adult; or choose one preset, such as data=child
mirror: null  # an address to download from, in place of the publishers'
