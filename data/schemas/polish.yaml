# The ten Q-CHAT-10 items among the Polish file's 25, which are coded 0 to 4.
extends: qchat10
label:
  headers: [group]
  meaning: a diagnosis of autism, in a case-control sample
  positive: [ASD, 1]
  negative: [control, 7]
items:
  A1: {headers: [qchat1recode], answers: &point_from_2 {0: [0, 1], 1: [2, 3, 4]}}
  A2: {headers: [qchat2recode], answers: *point_from_2}
  A3: {headers: [qchat5recode], answers: *point_from_2}
  A4: {headers: [qchat6recode], answers: *point_from_2}
  A5: {headers: [qchat9recode], answers: *point_from_2}
  A6: {headers: [qchat10recode], answers: *point_from_2}
  A7: {headers: [qchat15recode], answers: *point_from_2}
  A8: {headers: [qchat17recode], answers: *point_from_2}
  A9: {headers: [qchat19recode], answers: *point_from_2}
  A10: {headers: [qchat25recode], answers: *point_from_2}
covariates:
  jaundice: null
  family_history: null
  ethnicity: null
  respondent: null
