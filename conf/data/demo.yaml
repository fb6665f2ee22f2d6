defaults: [base, _self_]
name: demo
rows: 1000
sites: 5
seed: 0
