anchored: true  # the network learns a correction to the regression, and the inner folds' networks are averaged
weight_decay: 0.02  # the share by which an anchored network's output weights shrink each round
rows_per_round: 2000  # over all sites, for each model; null goes through every local epoch in full
max_local_steps: 12  # for one site in one round; null sets no limit
validation_rows: 6000  # that judge a candidate; null takes all
