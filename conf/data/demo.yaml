defaults: [/parts/data@_here_, _self_]
name: demo
rows: 1000
sites: 5
seed: 0
