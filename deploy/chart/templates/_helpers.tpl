{{- define "gpuspend.name" -}}
{{ ternary .Release.Name (printf "%s-gpuspend" .Release.Name) (contains "gpuspend" .Release.Name) | trunc 45 | trimSuffix "-" }}
{{- end }}

{{- define "gpuspend.labels" -}}
app.kubernetes.io/name: gpuspend
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes the chart's context, and further labels. */}}
{{- define "gpuspend.metadata" -}}
{{- $top := first . -}}
name: {{ include "gpuspend.name" $top }}
namespace: {{ $top.Release.Namespace | quote }}
labels:
  {{- include "gpuspend.labels" $top | nindent 2 }}
  {{- range $key, $value := last . }}
  {{ $key }}: {{ $value | quote }}
  {{- end }}
{{- end }}

{{- define "gpuspend.hasVolume" -}}
{{ if and .Values.store.volume.enabled (not .Values.store.bucket) }}true{{ end }}
{{- end }}

{{/* What all pods have in common. */}}
{{- define "gpuspend.pod" -}}
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end }}

{{- define "gpuspend.container" -}}
name: gpuspend
image: {{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{- define "gpuspend.sourceArgs" -}}
{{- with .Values.prometheusUrl }}
- --context=in-cluster
- {{ printf "--prometheus=%s" . | quote }}
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}
