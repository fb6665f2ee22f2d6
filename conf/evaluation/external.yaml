defaults:
  - /parts/reading@_here_
  - _self_
name: external
inner_folds: 3
data: null  # a preset, or file
path: null
schema: null  # for a file; null takes data.schema
