apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Chart.Name }}
  labels:
    app.kubernetes.io/name: {{ .Chart.Name }}
    app.kubernetes.io/version: {{ .Chart.Version }}
    sandbox.slipway.dev/stand-in: "true"
  annotations:
    sandbox.slipway.dev/values: {{ toJson .Values | quote }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Chart.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Chart.Name }}
    spec:
      tolerations:
        - {key: components.gke.io/gke-managed-components, operator: Exists}
      containers:
        - name: stand-in
          image: registry.k8s.io/pause:3.10
