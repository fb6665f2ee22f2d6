defaults: [_self_, quiet_hydra]

data: [child, adolescent, adult]
root: ${oc.env:FEDSCREEN_DATA,datasets}
mirror: https://archive.ics.uci.edu/static/public
