defaults:
  - _self_
  - data: file
  - quiet_hydra

invitation: ???  # the invitation.json that the coordinator sent
name: ???  # of this site, as the coordinator and the other sites will see it
folder: site  # this site's key, log and results
accept_unmasked: false  # true lets the coordinator see this site's own sums, which a study of two sites needs
