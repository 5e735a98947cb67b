{{- if .Values.digest.enabled }}
{{- $secret := required "digest.existingSecret must name a Secret with GPUSPEND_WEBHOOK" .Values.digest.existingSecret }}
apiVersion: batch/v1
kind: CronJob
metadata: {{- include "gpuspend.metadata" (list . dict) | nindent 2 }}
spec:
  schedule: {{ quote .Values.digest.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A second try would send some teams their message twice.
      backoffLimit: 0
      template:
        metadata:
          labels:
            {{- include "gpuspend.labels" . | nindent 12 }}
            app.kubernetes.io/component: digest
        spec:
          restartPolicy: Never
          serviceAccountName: {{ include "gpuspend.name" . }}
          {{- include "gpuspend.pod" . | nindent 10 }}
          {{- if include "gpuspend.hasVolume" . }}
          # The volume is on the server's node.
          affinity:
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - topologyKey: kubernetes.io/hostname
                  labelSelector:
                    matchLabels:
                      {{- include "gpuspend.labels" . | nindent 22 }}
                      app.kubernetes.io/component: server
          {{- end }}
          containers:
            - {{- include "gpuspend.container" . | nindent 14 }}
              args:
                - digest
                - --send
                - --config=/etc/gpuspend/gpuspend.toml
                {{- if or .Values.store.bucket .Values.store.volume.enabled }}
                - {{ printf "--store=%s" (.Values.store.bucket | default "/data/history") | quote }}
                {{- range .Values.extraArgs }}
                {{- if regexMatch "^--(bill|aws-region)=" . }}
                - {{ quote . }}
                {{- end }}
                {{- end }}
                {{- else }}
                {{- with include "gpuspend.sourceArgs" . | trim }}
                {{- nindent 16 . }}
                {{- end }}
                {{- end }}
              envFrom: {{ append .Values.envFrom (dict "secretRef" (dict "name" $secret)) | toJson }}
              volumeMounts:
                - { name: settings, mountPath: /etc/gpuspend, readOnly: true }
                {{- range .Values.extraVolumeMounts }}
                - {{ toJson . }}
                {{- end }}
                {{- if include "gpuspend.hasVolume" . }}
                - { name: store, mountPath: /data, readOnly: true }
                {{- end }}
          volumes:
            - { name: settings, configMap: { name: {{ include "gpuspend.name" . }} } }
            {{- range .Values.extraVolumes }}
            - {{ toJson . }}
            {{- end }}
            {{- if include "gpuspend.hasVolume" . }}
            - { name: store, persistentVolumeClaim: { claimName: {{ include "gpuspend.name" . }} } }
            {{- end }}
{{- end }}
