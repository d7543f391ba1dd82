apiVersion: v1
kind: Service
metadata:
  name: {{ include "tailrace.name" . }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
spec:
  selector: {{- include "tailrace.selector" . | nindent 4 }}
  ports:
    - { name: console, port: 3000, targetPort: console }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tailrace.name" . }}-hosts
  labels: {{- include "tailrace.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "tailrace.selector" . | nindent 4 }}
  ports:
    - { name: metrics, port: 9464, targetPort: metrics }
