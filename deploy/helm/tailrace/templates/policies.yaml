{{- if .Values.networkPolicy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "tailrace.name" . }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "tailrace.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: console }, { port: metrics }]
    - ports: [{ port: hosts }]
      from:
        - podSelector:
            matchLabels: {{- include "tailrace.selector" . | nindent 14 }}
{{- end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "tailrace.name" . }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "tailrace.selector" . | nindent 6 }}
{{- end }}
