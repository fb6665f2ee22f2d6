defaults:
  - _self_
  - quiet_hydra

folder: site  # as given to client.join
accept: null  # the code that is shown with the proposal
refuse: null  # the same code
