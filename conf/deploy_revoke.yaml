defaults: [coordinator, _self_]

site: ???  # its name
