# Waldren et al. 2024: the 28 items of the AQ-Short, each already scored 1 to 4.
instrument: aq_short
label:
  headers: [ASD]
  meaning: a self-reported diagnosis of autism
items:
  AQ28_1..AQ28_28: {range: [1, 4]}
covariates:
  age: {unit: years, range: [16, 110]}
  sex: {categories: {female: [0], male: [1]}, missing: [999]}
score: {name: AQ-Short, cutoff: 66}
