name: holdout
test_share: 0.2
inner_folds: 3
