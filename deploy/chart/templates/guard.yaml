{{- if .Values.guard.enabled }}
{{- $name := printf "%s-guard" (include "gpuspend.name" .) }}
{{- $role := printf "%s-%s" $name .Release.Namespace }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) | toJson }}
{{- $labels := include "gpuspend.labels" . | fromYaml }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels }}
{{- $pod := merge (dict "app.kubernetes.io/component" "guard") $labels | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata: {{ merge (dict "annotations" .Values.serviceAccount.annotations) $metadata | toJson }}
---
# It reads what an audit reads.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: {{ $role }}-reads, labels: {{ toJson $labels }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "gpuspend.name" . }}-{{ .Release.Namespace }} }
subjects: {{ $subjects }}
{{- if .Values.guard.apply }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: {{ $role }}, labels: {{ toJson $labels }} }
rules:
  - { apiGroups: [""], resources: [events], verbs: [create] }
  - { apiGroups: [apps], resources: [deployments, statefulsets], verbs: [patch] }
  - { apiGroups: [batch], resources: [jobs], verbs: [patch] }
  - { apiGroups: [kubeflow.org], resources: [notebooks, pytorchjobs], verbs: [patch] }
  - { apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [patch] }
  - { apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [patch] }
  - { apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [patch] }
  # JupyterHub's servers are bare pods. A warning is noted on the pod, and the pause is its eviction.
  - { apiGroups: [""], resources: [pods], verbs: [patch] }
  - { apiGroups: [""], resources: [pods/eviction], verbs: [create] }
{{- range .Values.guard.namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if not . }}Cluster{{ end }}RoleBinding
metadata: { name: {{ $role }}, {{ with . }}namespace: {{ quote . }}, {{ end }}labels: {{ toJson $labels }} }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }} }
subjects: {{ $subjects }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules:
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, patch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects: {{ $subjects }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $metadata }}
spec:
  replicas: 1
  selector: { matchLabels: {{ $pod }} }
  template:
    metadata:
      labels: {{ $pod }}
      annotations:
        checksum/settings: {{ sha256sum .Values.settings | quote }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "gpuspend.pod" . | nindent 6 }}
      containers:
        - {{- include "gpuspend.container" . | nindent 10 }}
          args:
            - guard
            - --listen=0.0.0.0:8080
            - --config=/etc/gpuspend/gpuspend.toml
            - --lease={{ .Release.Namespace }}/{{ $name }}
            - {{ printf "--every=%v" .Values.guard.every | quote }}
            {{- if .Values.guard.apply }}
            - --apply
            {{- end }}
            {{- range .Values.guard.namespaces }}
            - {{ printf "--namespace=%s" . | quote }}
            {{- end }}
            {{- with include "gpuspend.sourceArgs" . | trim }}
            {{- nindent 12 . }}
            {{- end }}
          {{- with .Values.guard.existingSecret }}
          env:
            - name: GPUSPEND_GUARD_WEBHOOK
              valueFrom: { secretKeyRef: { name: {{ quote . }}, key: webhook } }
          {{- end }}
          envFrom: {{ toJson .Values.envFrom }}
          ports: [{ name: http, containerPort: 8080 }]
          livenessProbe: { httpGet: { path: /healthz, port: http }, timeoutSeconds: 10, failureThreshold: 6 }
          volumeMounts:
            - { name: settings, mountPath: /etc/gpuspend, readOnly: true }
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - { name: settings, configMap: { name: {{ include "gpuspend.name" . }} } }
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
# For its metrics.
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  selector: {{ $pod }}
  ports: [{ name: http, port: 8080, targetPort: http }]
{{- end }}
