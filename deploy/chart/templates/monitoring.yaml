{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "gpuspend.metadata" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "gpuspend.labels" . | nindent 6 }}
  endpoints:
    - port: http
      interval: 1m
      # Its label `namespace` is a workload's, and not its own.
      honorLabels: true
      {{- with .Values.auth.existingSecret }}
      authorization: { credentials: { name: {{ quote . }}, key: token } }
      {{- end }}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "gpuspend.metadata" (list . .Values.alerts.labels) | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gpuspend.name" . }}-grafana
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson .Values.grafanaDashboard.labels }}
data:
  gpuspend.json: {{ .Files.Get "files/grafana.json" | quote }}
{{- end }}
