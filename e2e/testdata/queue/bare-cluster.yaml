apiVersion: slipway/v1
name: bare
zone: us-east5-b
pools: []
kueue: {install: false}
jobset: {install: false}
