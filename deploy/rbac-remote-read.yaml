# Optional: lets gpuspend use remote read from outside the cluster. It is a POST, so it needs `create`,
# and that allows any POST to the services of this namespace. Put the metrics backend's namespace in place of `monitoring`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: gpuspend-remote-read, namespace: monitoring }
rules:
  - { apiGroups: [""], resources: [services/proxy], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: gpuspend-remote-read, namespace: monitoring }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpuspend-remote-read }
subjects: [{ kind: ServiceAccount, name: gpuspend, namespace: gpuspend }]
