name: Inspect a hold
start: ${base}/holds
steps:
  - {click: {text: Inspect, in: "${hold}"}, expect: Inspection logged, timeout: 6}
