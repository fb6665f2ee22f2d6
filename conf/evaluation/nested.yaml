name: nested
outer_folds: 5
inner_folds: 3
