defaults:
  - _self_
  - training: adaptive

deliver: best  # the model that becomes model/: best on the inner folds, logistic or cnn_lstm
device: cpu
scaler: standard  # minmax, standard, robust, unit_norm
refine_output: false  # after training, Dragonfly also searches the output weights

# With an epsilon, the whole study is differentially private for each person: see docs/private-study.md.
privacy:
  epsilon: null  # such as 1; lower is more private
  delta: 1.0e-6

fitness:
  alpha: 1.0
  beta: 0.5

# One value is fixed and a list is searched: learning_rate and dropout as [low, high], the rest as choices.
model:
  learning_rate: [1.0e-3, 5.0e-2]
  dropout: [0.0, 0.5]
  filters: [8, 16, 32]
  hidden: [8, 16, 32, 64]
  batch_size: [16, 32, 64]
  kernel: [1, 3]
  pool: [1, 2]
  readout: [last, sum]
  inputs: [items, all]
  conv_layers: 1
  dense: 0
  lstm: true
  class_weights: false
