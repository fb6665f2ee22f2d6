defaults: [base, _self_]
name: adolescent
