name: leave_site_out
inner_folds: 3
