extends: screening
instrument: aq10_adult
score: {name: AQ-10, cutoff: 6}
items:
  A1: &point_for_agree
    answers:
      1: [agree, definitely agree, slightly agree]
      0: [disagree, definitely disagree, slightly disagree]
  A2: &point_for_disagree
    answers:
      1: [disagree, definitely disagree, slightly disagree]
      0: [agree, definitely agree, slightly agree]
  A3: *point_for_disagree
  A4: *point_for_disagree
  A5: *point_for_disagree
  A6: *point_for_disagree
  A7: *point_for_agree
  A8: *point_for_agree
  A9: *point_for_disagree
  A10: *point_for_agree
covariates:
  age: {unit: years, range: [12, 110]}
