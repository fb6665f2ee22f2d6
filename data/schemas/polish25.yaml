extends: polish
instrument: qchat25
score:
  items: [A1, A2, A5, A6, A9, A10, A15, A17, A19, A25]
  point_from: 2
items:
  A1: {headers: [qchat1recode], range: [0, 4], answers: {}, answers_under: {}}
  A2: {headers: [qchat2recode], range: [0, 4], answers: {}, answers_under: {}}
  A3: {headers: [qchat3recode], range: [0, 4], answers: {}, answers_under: {}}
  A4: {headers: [qchat4recode], range: [0, 4], answers: {}, answers_under: {}}
  A5: {headers: [qchat5recode], range: [0, 4], answers: {}, answers_under: {}}
  A6: {headers: [qchat6recode], range: [0, 4], answers: {}, answers_under: {}}
  A7: {headers: [qchat7recode], range: [0, 4], answers: {}, answers_under: {}}
  A8: {headers: [qchat8recode], range: [0, 4], answers: {}, answers_under: {}}
  A9: {headers: [qchat9recode], range: [0, 4], answers: {}, answers_under: {}}
  A10: {headers: [qchat10recode], range: [0, 4], answers: {}, answers_under: {}}
  A11: {headers: [qchat11recode], range: [0, 4]}
  A12: {headers: [qchat12recode], range: [0, 4]}
  A13: {headers: [qchat13recode], range: [0, 4]}
  A14: {headers: [qchat14recode], range: [0, 4]}
  A15: {headers: [qchat15recode], range: [0, 4]}
  A16: {headers: [qchat16recode], range: [0, 4]}
  A17: {headers: [qchat17recode], range: [0, 4]}
  A18: {headers: [qchat18recode], range: [0, 4]}
  A19: {headers: [qchat19recode], range: [0, 4]}
  A20: {headers: [qchat20recode], range: [0, 4]}
  A21: {headers: [qchat21recode], range: [0, 4]}
  A22: {headers: [qchat22recode], range: [0, 4]}
  A23: {headers: [qchat23recode], range: [0, 4]}
  A24: {headers: [qchat24recode], range: [0, 4]}
  A25: {headers: [qchat25recode], range: [0, 4]}
