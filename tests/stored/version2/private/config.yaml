seed: 0
out: private
prevalence: null
threshold:
  sensitivity: null
  risk: null
allow:
  giveaway: false
  reversed_score: false
data:
  path:
  - synthetic.csv
  schema: schema.yaml
  columns: null
  values: null
  missing: null
  age_unit: null
  date_order: null
  sheet: null
  encoding: null
  dictionary: null
  reading: null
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
  rounds: 20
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
  missing: null
  age_unit: null
  date_order: null
  sheet: null
  encoding: null
  dictionary: null
  reading: null
  name: holdout
  inner_folds: 3
  outer_folds: 5
  test_share: 0.2
  data: null
elm:
  population: 20
  iterations: 50
  patience: 10
  repeats: 1
  scoring: balanced_accuracy
  size_penalty: 0.01
  folds: 5
  max_rows: 5000
  hidden:
  - 20
  - 40
  - 60
  - 80
  - 100
  - 120
  - 140
  - 160
  - 180
  - 200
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
device: cpu
scaler: standard
refine_output: false
deliver: best
search:
  name: dragonfly
  population: 10
  iterations: 10
  stop_early: true
  patience: 2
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
  - 16
  - 32
  hidden:
  - 8
  - 16
  - 32
  - 64
  batch_size:
  - 16
  - 32
  - 64
  kernel:
  - 1
  - 3
  pool:
  - 1
  - 2
  readout:
  - last
  - sum
  inputs:
  - items
  - all
  conv_layers:
  - 1
  dense:
  - 0
  lstm:
  - true
  class_weights:
  - false
training:
  anchored: true
  weight_decay: 0.02
  rows_per_round: 2000
  max_local_steps: 12
  validation_rows: 6000
privacy:
  epsilon: 20.0
  delta: 1.0e-06
compare:
  pooled: true
  site_alone: true
  gso_elm: true
engine:
  name: local
  workers: null
  address: null
