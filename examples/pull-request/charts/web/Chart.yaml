apiVersion: v2
name: web
version: 1.5.0
