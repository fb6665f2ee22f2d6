defaults: [base, _self_]
name: polish25
