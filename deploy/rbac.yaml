# The least that `gpuspend audit` needs. It only reads, and it reads no Secret and no ConfigMap.
# To give it to people, add them to the binding's subjects.
apiVersion: v1
kind: Namespace
metadata: { name: gpuspend }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: gpuspend, namespace: gpuspend }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: gpuspend }
rules:
  - { apiGroups: [""], resources: [nodes, pods, namespaces, services], verbs: [list] }
  # Queries to the metrics backend. To narrow it, move it to a Role in the backend's namespace.
  - { apiGroups: [""], resources: [services/proxy], verbs: [get] }
  - { apiGroups: [resource.k8s.io], resources: [resourceslices, resourceclaims], verbs: [list] }

  # Add here your own custom resources that own GPU pods; `gpuspend doctor` names them.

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

  # What scales workloads and pools, holds pods in place, and divides GPUs.
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list] }
  - { apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list] }
  - { apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list] }
  - { apiGroups: [nvidia.com], resources: [clusterpolicies], verbs: [list] }

  # Which nodes keep data, and which jobs wait in a queue.
  - { apiGroups: [""], resources: [persistentvolumes], verbs: [list] }
  - { apiGroups: [kueue.x-k8s.io], resources: [workloads, clusterqueues, localqueues, resourceflavors, cohorts], verbs: [list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: gpuspend }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpuspend }
subjects: [{ kind: ServiceAccount, name: gpuspend, namespace: gpuspend }]
