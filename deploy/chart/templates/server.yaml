{{- $name := include "gpuspend.name" . }}
{{- if not (or .Values.auth.existingSecret .Values.auth.behindProxy) }}
{{- fail "Set auth.existingSecret to a Secret with the key `token`, or auth.behindProxy if a proxy does the login" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "gpuspend.metadata" (list . dict) | nindent 2 }}
spec:
  replicas: 1
  # The volume takes one node at a time.
  strategy: { type: Recreate }
  selector:
    matchLabels:
      {{- include "gpuspend.labels" . | nindent 6 }}
      app.kubernetes.io/component: server
  template:
    metadata:
      labels:
        {{- include "gpuspend.labels" . | nindent 8 }}
        app.kubernetes.io/component: server
      annotations:
        checksum/settings: {{ sha256sum .Values.settings | quote }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "gpuspend.pod" . | nindent 6 }}
      containers:
        - {{- include "gpuspend.container" . | nindent 10 }}
          args:
            - serve
            - --listen=0.0.0.0:8080
            - --config=/etc/gpuspend/gpuspend.toml
            - {{ printf "--window=%v" .Values.window | quote }}
            - {{ printf "--refresh=%v" .Values.refresh | quote }}
            {{- $service := printf "%s.%s" $name .Release.Namespace }}
            {{- range concat (list $name $service (print $service ".svc") (print $service ".svc.cluster.local")) .Values.hosts }}
            - {{ printf "--allow-host=%s" . | quote }}
            {{- end }}
            {{- if .Values.auth.behindProxy }}
            - --behind-proxy
            {{- end }}
            {{- if or .Values.store.bucket .Values.store.volume.enabled }}
            - {{ printf "--store=%s" (.Values.store.bucket | default "/data/history") | quote }}
            - --collect
            {{- end }}
            {{- with include "gpuspend.sourceArgs" . | trim }}
            {{- nindent 12 . }}
            {{- end }}
          {{- with .Values.auth.existingSecret }}
          env:
            - name: GPUSPEND_AUTH_TOKEN
              valueFrom: { secretKeyRef: { name: {{ quote . }}, key: token } }
          {{- end }}
          envFrom: {{ toJson .Values.envFrom }}
          ports: [{ name: http, containerPort: 8080 }]
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 10, failureThreshold: 6 }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 10 }
          volumeMounts:
            - { name: settings, mountPath: /etc/gpuspend, readOnly: true }
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
            {{- if include "gpuspend.hasVolume" . }}
            - { name: store, mountPath: /data }
            {{- end }}
      volumes:
        - { name: settings, configMap: { name: {{ $name }} } }
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
        {{- if include "gpuspend.hasVolume" . }}
        - { name: store, persistentVolumeClaim: { claimName: {{ $name }} } }
        {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "gpuspend.metadata" (list . dict) | nindent 2 }}
spec:
  selector:
    {{- include "gpuspend.labels" . | nindent 4 }}
    app.kubernetes.io/component: server
  ports: [{ name: http, port: 8080, targetPort: http }]
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "gpuspend.metadata" (list . dict) | nindent 2 }}
data:
  gpuspend.toml: {{ quote .Values.settings }}
{{- if include "gpuspend.hasVolume" . }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "gpuspend.metadata" (list . dict) | nindent 2 }}
  # History can't be fetched again, so it outlives the release.
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: {{ quote .Values.store.volume.size }} } }
  {{- with .Values.store.volume.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
