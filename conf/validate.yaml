defaults:
  - parts/reading@_here_
  - _self_
  - quiet_hydra

model: ???  # a run's folder, its model/, or one of its models/NAME/
input: ???  # a labelled file that the model did not learn from
out: outputs/${now:%Y-%m-%d_%H-%M-%S-%f}
prevalence: null  # for predictive values; null means the prevalence in this file
seed: 0

recalibrate: false  # also save a copy adjusted to this file, as model/
# The copy's flag. By default it catches as many cases as the questionnaire's rule does here, or 90% without one.
threshold:
  sensitivity: null  # catch this share of cases
  risk: null  # or flag from this probability

# Each of these stops a validation, unless it is meant.
allow:
  giveaway: false  # an input gives the label away
  reversed_score: false  # high scores go with a negative label
