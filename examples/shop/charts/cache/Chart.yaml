apiVersion: v2
name: cache
version: 7.2.0
