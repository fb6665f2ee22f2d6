extends: qchat10
label:
  headers: [group]
  meaning: a diagnosis of autism, in a case-control sample
  positive: [ASD, 1]
  negative: [control, 7]
covariates:
  jaundice: null
  family_history: null
  ethnicity: null
  respondent: null
