# What the Q-CHAT-10 and the AQ-10 schemas have in common.
id: [id, case_no, case_number, child_id, record_id, participant_id]
site: [site, region, clinic, school, centre, center, redcap_data_access_group, data_access_group]
label:
  headers: [class_asd, class_asd_traits, class, asd, asd_traits, label, diagnosis]
  meaning: the positive label in the training files
  positive: [asd, autism, positive]
  negative: [control, negative, non_asd, no_asd]
items:
  A1..A10: {headers: [A1_Score..A10_Score, Q1..Q10], range: [0, 1]}
covariates:
  age:
    headers: [age_mons, age_months, age_in_months, age_years, age_in_years]
  sex:
    headers: [gender]
    categories: {female: [f, girl, woman], male: [m, boy, man]}
  jaundice:
    headers: [jundice, born_with_jaundice]
    categories: {no: [], yes: []}
  family_history:
    headers: [austim, autism, family_mem_with_asd, family_member_with_asd_history,
              family_history_of_austim, family_history_of_autism, family_asd]
    categories: {no: [], yes: []}
  ethnicity:
    categories:
      asian: []
      black: []
      hispanic: [latino]
      middle_eastern: []
      south_asian: []
      white_european: []
      other: [others]
    otherwise: other
  respondent:
    headers: [relation, who_completed_the_test, who_is_completing_the_test]
    categories:
      family: [family_member, parent, relative, mother, father]
      professional: [health_care_professional]
      self: []
      other: [others]
    otherwise: other
