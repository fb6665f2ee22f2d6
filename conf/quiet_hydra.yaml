# The commands manage their own folders and output, so Hydra writes and logs nothing for a single run.
defaults:
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none
  - _self_

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${out}
    subdir: .
  callbacks:
    sweep:
      _target_: runs.command.NoteSweepFolder
    keep:
      _target_: runs.sweeps.KeepSweep
  job:
    chdir: false
  help:
    template: |
      Change any setting below with key=value. Add -m to sweep over key=a,b.
      Where they are shown, data, engine, search, training and evaluation also take a name, such as data=toddler.

      $CONFIG
