defaults: [/parts/data@_here_, /parts/reading@_here_, _self_]
name: file
path: null  # one file, or a list of files
schema: null  # qchat10, aq10_child, aq10_adolescent, aq10_adult, or a YAML file
