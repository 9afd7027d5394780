replicas: 2
image:
  tag: 1.4.0
apiToken: example-token-one
