extends: qchat10
synthetic: true
