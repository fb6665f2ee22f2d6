# A1 to A10 are different questions in the two instruments, so the instrument is always an input.
extends: screening
instrument: qchat10 or aq10_child
score:
  name: Q-CHAT-10 or AQ-10
  by: instrument
  cutoff: {qchat10: 4, aq10_child: 7}
covariates:
  age: {unit: months, range: [6, 240]}
  instrument:
    categories: {qchat10: [], aq10_child: []}
