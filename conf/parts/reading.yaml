# Settings that settle what a file leaves ambiguous.
columns: null  # field to header, such as {label: Diagnosis} or {A1..A10: Q2..Q11}
values: null  # field to recoding, such as {sex: {0: female, 1: male}}; `items` stands for every item
missing: null  # codes that mean missing in every column, such as [-999,UNK]
age_unit: null  # months, years
date_order: null  # dmy, mdy, ymd
sheet: null  # a sheet's name; all reads every sheet, each as a site
encoding: null  # of a text file, such as windows-1250; null detects it
dictionary: null  # the REDCap project's data dictionary
reading: null  # such settings, as keep= saved them
