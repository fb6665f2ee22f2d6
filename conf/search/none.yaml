# @package _global_
search:
  name: none
  population: 1
  iterations: 1

model:
  learning_rate: 0.01
  dropout: 0.1
  filters: 16
  hidden: 16
  batch_size: 32
  kernel: 3
  pool: 1
  readout: sum
  inputs: all
