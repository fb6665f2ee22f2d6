defaults: [base, _self_]
name: merged_toddler
