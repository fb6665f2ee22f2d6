defaults: [coordinator, _self_]

address: ???  # HOST:PORT, as the sites reach this machine
listen: null  # IP:PORT, where that differs; null is the same port on every interface, or on loopback if HOST is
data:
  schema: ???  # qchat10, aq10_child, aq10_adolescent, aq10_adult, or a YAML file
