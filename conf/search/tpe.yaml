defaults: [dragonfly, _self_]
name: tpe
