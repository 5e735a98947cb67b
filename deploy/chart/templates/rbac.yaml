{{- $name := include "gpuspend.name" . }}
{{- $role := printf "%s-%s" $name .Release.Namespace }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gpuspend.metadata" (list . dict) | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels: {{- include "gpuspend.labels" . | nindent 4 }}
rules:
  - { apiGroups: [""], resources: [nodes, pods, namespaces, services], verbs: [list] }
  {{- if not .Values.prometheusUrl }}
  - { apiGroups: [""], resources: [services/proxy], verbs: [get] }
  {{- end }}
  - { apiGroups: [resource.k8s.io], resources: [resourceslices, resourceclaims], verbs: [list] }

  # The usual owners of pods.
  - { apiGroups: [apps], resources: [replicasets, deployments, statefulsets, daemonsets], verbs: [list] }
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list] }
  - { apiGroups: [argoproj.io], resources: [rollouts, workflows], verbs: [list] }
  - { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list] }
  - { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list] }
  - { apiGroups: [kubeflow.org], resources: [mpijobs, notebooks, pytorchjobs, tfjobs], verbs: [list] }
  - { apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list] }
  - { apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [list] }
  - { apiGroups: [serving.kserve.io], resources: [inferenceservices], verbs: [list] }
  - { apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [list] }
  - { apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: [list] }

  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list] }
  - { apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list] }
  - { apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list] }
  - { apiGroups: [nvidia.com], resources: [clusterpolicies], verbs: [list] }
  - { apiGroups: [""], resources: [persistentvolumes], verbs: [list] }
  - { apiGroups: [kueue.x-k8s.io], resources: [workloads, clusterqueues, localqueues, resourceflavors, cohorts], verbs: [list] }
  {{- range .Values.rbac.owners }}
  - { apiGroups: {{ toJson .apiGroups }}, resources: {{ toJson .resources }}, verbs: [list] }
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role }}
  labels: {{- include "gpuspend.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role }} }
subjects: [{ kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }]
