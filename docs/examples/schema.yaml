extends: qchat10
synthetic: true  # leave this line out for real records
label:
  meaning: a synthetic diagnosis  # the report speaks of children with this
covariates:  # those of qchat10 that these clinics did not record
  jaundice: null
  ethnicity: null
  respondent: null
