federation:
  clients: 5
  partition: iid  # iid, dirichlet, source, column
  concentration: 0.5  # dirichlet: smaller is more uneven
  column: null  # column: the header that names the site; null takes the schema's
