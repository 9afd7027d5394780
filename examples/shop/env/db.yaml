storage: 10Gi
