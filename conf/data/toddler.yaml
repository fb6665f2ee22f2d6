defaults: [base, _self_]
name: toddler
