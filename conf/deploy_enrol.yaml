defaults: [coordinator, _self_]

request: ???  # the request.json that a site sent
