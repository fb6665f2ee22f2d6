defaults: [base, _self_]
name: child
