defaults: [base, _self_]
name: saudi
