# By default a site column or a list of files gives the sites. Other data is dealt at random to five.
federation:
  clients: null  # deal at random to this many
  partition: null  # iid, dirichlet, source, column
  concentration: 0.5  # dirichlet: smaller is more uneven
  column: null  # the header that names the site; null takes the schema's
