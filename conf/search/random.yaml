defaults: [dragonfly, _self_]
name: random
