name: ???
root: ${oc.env:FEDSCREEN_DATA,datasets}
