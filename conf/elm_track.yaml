elm:
  population: 20
  iterations: 50
  patience: 10  # generations without a better J; null never stops early
  repeats: 1  # searches with different seeds; the best is kept and all give the selection frequencies
  scoring: balanced_accuracy  # or auc
  size_penalty: 0.01  # α in J = score − α·(share of groups kept)
  folds: 5
  max_rows: 5000  # the search's sample; the final model learns from all training rows
  # One value is fixed and a list is searched.
  hidden: [20, 40, 60, 80, 100, 120, 140, 160, 180, 200]
  penalty: [1.0e-6, 1.0e-5, 1.0e-4, 1.0e-3, 1.0e-2, 0.1, 1.0, 10.0, 100.0]
  scaler: [minmax, standard, robust, unit_norm]
  tune_weights: false
  activation: sigmoid  # sigmoid, tanh, rbf
  weight_scale: 1.0
  readout: logistic  # or ridge
  balance: weights  # none, weights, smote
  ensemble: 1
