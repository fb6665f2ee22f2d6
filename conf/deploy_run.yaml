defaults:
  - common
  - federated_track
  - _self_
  - search: dragonfly
  - evaluation: holdout
  - coordinator

sites: null  # such as [north,south,west]; null is every enrolled site
masking: true  # false shows you each site's own sums, and each site must accept that
deadline: 900  # seconds to wait for one answer from a site, retries included
data:
  name: the federation’s records
  root: ""
