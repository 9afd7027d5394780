apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    helm.sh/chart: web-{{ .Chart.Version }}
spec:
  selector:
    matchLabels:
      app: web
  replicas: {{ .Values.replicas }}
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
        - name: web
          image: shop/web:{{ .Values.image.tag }}
          envFrom:
            - secretRef:
                name: web
---
apiVersion: v1
kind: Service
metadata:
  name: web
  labels:
    helm.sh/chart: web-{{ .Chart.Version }}
spec:
  selector:
    app: web
  ports:
    - port: 80
---
apiVersion: v1
kind: Secret
metadata:
  name: web
stringData:
  API_TOKEN: {{ .Values.apiToken | quote }}
