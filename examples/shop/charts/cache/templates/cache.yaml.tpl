apiVersion: v1
kind: Service
metadata:
  name: cache
spec:
  ports:
    - port: {{ .Values.port }}
