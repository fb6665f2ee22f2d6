seed: 0
out: cnn_lstm
prevalence: null
threshold:
  sensitivity: null
data:
  path:
  - synthetic.csv
  schema: schema.yaml
  columns: null
  values: null
  age_unit: null
  sheet: null
  name: file
  root: datasets
  rows: 1000
  sites: 5
  seed: 0
federation:
  clients: 3
  partition: iid
  concentration: 0.5
  column: null
  rounds: 3
  local_epochs: 2
  participation: 1.0
  strategy: fedavg
  proximal_mu: 0.01
  server_learning_rate: 0.1
evaluation:
  path: null
  schema: null
  columns: null
  values: null
  age_unit: null
  sheet: null
  name: holdout
  inner_folds: 3
  outer_folds: 5
  test_share: 0.2
  data: null
elm:
  population: 4
  iterations: 3
  patience: 10
  repeats: 1
  scoring: balanced_accuracy
  size_penalty: 0.01
  folds: 5
  max_rows: 5000
  hidden:
  - 20
  penalty:
  - 1.0e-06
  - 1.0e-05
  - 0.0001
  - 0.001
  - 0.01
  - 0.1
  - 1.0
  - 10.0
  - 100.0
  scaler:
  - minmax
  - standard
  - robust
  - unit_norm
  tune_weights: false
  activation: sigmoid
  weight_scale: 1.0
  readout: logistic
  balance: weights
  ensemble: 1
compare:
  pooled: false
  site_alone: false
  gso_elm: false
engine:
  name: local
  workers: null
  address: null
device: cpu
scaler: standard
refine_output: false
search:
  name: dragonfly
  population: 3
  iterations: 2
fitness:
  alpha: 1.0
  beta: 0.5
model:
  learning_rate:
  - 0.001
  - 0.05
  dropout:
  - 0.0
  - 0.5
  filters:
  - 8
  hidden:
  - 8
  - 16
  batch_size:
  - 16
  - 32
  - 64
  kernel:
  - 3
  pool:
  - 2
  readout:
  - last
  - sum
  inputs:
  - all
  conv_layers:
  - 1
  dense:
  - 0
  lstm:
  - true
  class_weights:
  - false
