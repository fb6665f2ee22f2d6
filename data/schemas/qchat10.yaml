extends: screening
instrument: qchat10
score: {name: Q-CHAT-10, cutoff: 3}
items:
  A1: &point_for_c_to_e
    answers: {0: [A, B], 1: [C, D, E]}
  A2: *point_for_c_to_e
  A3: *point_for_c_to_e
  A4: *point_for_c_to_e
  A5: *point_for_c_to_e
  A6: *point_for_c_to_e
  A7: *point_for_c_to_e
  A8: *point_for_c_to_e
  A9: *point_for_c_to_e
  A10:
    answers: {1: [A, B, C], 0: [D, E]}
covariates:
  age: {unit: months, range: [6, 120]}
