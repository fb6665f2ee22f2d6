defaults:
  - common
  - federated_track
  - _self_
  - search: dragonfly
  - evaluation: holdout
  - coordinator

masking: true  # false shows you each site's own sums, and each site must accept that
deadline: 900  # seconds to wait for one answer from a site, retries included
data:
  name: the federation’s records
  root: ""
