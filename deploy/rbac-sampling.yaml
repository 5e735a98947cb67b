# Only for a cluster with no metrics backend: lets gpuspend scrape the GPU exporter's pods.
# Put the exporter's namespace in place of `gpu-operator`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: gpuspend-sampling, namespace: gpu-operator }
rules:
  - { apiGroups: [""], resources: [pods/proxy], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: gpuspend-sampling, namespace: gpu-operator }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpuspend-sampling }
subjects: [{ kind: ServiceAccount, name: gpuspend, namespace: gpuspend }]
