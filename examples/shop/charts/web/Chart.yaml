apiVersion: v2
name: web
version: 1.4.0
