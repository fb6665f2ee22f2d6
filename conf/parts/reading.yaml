# Settings that settle what a file leaves ambiguous.
columns: null  # field to header, such as {label: Diagnosis}
values: null  # field to recoding, such as {sex: {0: female, 1: male}}
age_unit: null  # months, years
sheet: null
