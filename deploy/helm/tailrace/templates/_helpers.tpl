{{/* Short enough for the suffixes of a StatefulSet's pods and revisions. */}}
{{- define "tailrace.name" -}}
{{- ternary .Release.Name (printf "%s-tailrace" .Release.Name) (contains "tailrace" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "tailrace.selector" -}}
app.kubernetes.io/name: tailrace
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "tailrace.labels" -}}
{{ include "tailrace.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}
