# The ALROH paper's plain network and schedule.
anchored: false
weight_decay: 0.0
rows_per_round: null
max_local_steps: null
validation_rows: null
