replicas: 2
image:
  tag: 1.5.0
apiToken: example-token-two
