defaults: [dragonfly, _self_]
name: dragonfly_mealpy
