defaults: [base, _self_]
name: adult
