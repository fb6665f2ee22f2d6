defaults:
  - _self_
  - data: file
  - quiet_hydra

invitation: ???  # the invitation.json that the coordinator sent
name: ???  # of this site, as the coordinator and the other sites will see it
folder: site  # this site's key, log and results
accept_unmasked: false  # true lets the coordinator see this site's own sums, which a study of two sites needs
approve: ask  # ask: the manager accepts each new list of sites; each: every study; all: nobody is asked
share_totals: false  # true lets the coordinator see this site's own totals and results
max_epsilon: null  # take part only in private studies, up to this ε over all of them. Kept until changed or unlimited.
max_memory: 1.0  # gigabytes that this program may take for a study, of which it needs 0.5 itself
device: cpu  # cpu, cuda
