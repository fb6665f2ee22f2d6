# The qchat…recode headers are the same items in the 25-item Q-CHAT, coded 0 to 4.
extends: screening
instrument: qchat10
score: {name: Q-CHAT-10, cutoff: 3}
items:
  A1:
    answers: &point_for_c_to_e {0: [A, B], 1: [C, D, E]}
    answers_under: {qchat1recode: &point_from_2 {0: [0, 1], 1: [2, 3, 4]}}
  A2:
    answers: *point_for_c_to_e
    answers_under: {qchat2recode: *point_from_2}
  A3:
    answers: *point_for_c_to_e
    answers_under: {qchat5recode: *point_from_2}
  A4:
    answers: *point_for_c_to_e
    answers_under: {qchat6recode: *point_from_2}
  A5:
    answers: *point_for_c_to_e
    answers_under: {qchat9recode: *point_from_2}
  A6:
    answers: *point_for_c_to_e
    answers_under: {qchat10recode: *point_from_2}
  A7:
    answers: *point_for_c_to_e
    answers_under: {qchat15recode: *point_from_2}
  A8:
    answers: *point_for_c_to_e
    answers_under: {qchat17recode: *point_from_2}
  A9:
    answers: *point_for_c_to_e
    answers_under: {qchat19recode: *point_from_2}
  A10:
    answers: {1: [A, B, C], 0: [D, E]}
    answers_under: {qchat25recode: *point_from_2}
covariates:
  age: {unit: months, range: [6, 120]}
