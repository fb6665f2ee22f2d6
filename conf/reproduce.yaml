defaults: [_self_, quiet_hydra]

table: [alroh, polish, ablations, gso_elm]  # one or several
profile: full  # or quick, which searches less
seed: 2027
out: outputs/${now:%Y-%m-%d_%H-%M-%S-%f}
root: ${oc.env:FEDSCREEN_DATA,datasets}
engine: ray
