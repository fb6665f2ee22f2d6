defaults: [coordinator, _self_]

out: ???  # the folder of a finished run
sites: null  # such as [north]; null is every site of that run that is still enrolled
deadline: 900  # seconds to wait for a site that is online
