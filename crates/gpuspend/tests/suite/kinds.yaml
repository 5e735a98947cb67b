# One object of each kind of workload. Its name ends with the GPUs that it asks for.
apiVersion: v1
kind: List
pod: &pod
  spec:
    containers: [{ name: main, resources: &two { limits: { nvidia.com/gpu: 2 } } }]
plain: &plain
  spec: { containers: [{ name: main }] }
items:
  - { apiVersion: v1, kind: Pod, metadata: { name: a-2 }, <<: *pod }
  - { apiVersion: apps/v1, kind: ReplicaSet, metadata: { name: a-2 }, spec: { template: *pod } }
  - { apiVersion: apps/v1, kind: Deployment, metadata: { name: a-6 }, spec: { replicas: 3, template: *pod } }
  - { apiVersion: apps/v1, kind: StatefulSet, metadata: { name: a-4 }, spec: { replicas: 2, template: *pod } }
  - { apiVersion: apps/v1, kind: DaemonSet, metadata: { name: a-2, namespace: a-first }, spec: { template: *pod } }
  - { apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: { name: a-4 }, spec: { replicas: 2, template: *pod } }
  - { apiVersion: batch/v1, kind: Job, metadata: { name: a-6 }, spec: { parallelism: 5, completions: 3, template: *pod } }
  - apiVersion: batch/v1
    kind: Job
    metadata: { name: queued-2, labels: { kueue.x-k8s.io/queue-name: main } }
    spec: { suspend: true, template: *pod }
  - apiVersion: batch/v1
    kind: CronJob
    metadata: { name: a-4 }
    spec: { jobTemplate: { spec: { parallelism: 2, template: *pod } } }
  - apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    metadata: { name: a-2 }
    spec: { templates: [{ name: dag }, { name: train, container: { resources: *two } }] }
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    metadata: { name: volcano-8 }
    spec: { tasks: [{ replicas: 1, template: *plain }, { replicas: 4, template: *pod }] }
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    metadata: { name: a-12 }
    spec: { replicatedJobs: [{ replicas: 2, template: { spec: { parallelism: 3, template: *pod } } }] }
  - apiVersion: kubeflow.org/v2beta1
    kind: MPIJob
    metadata: { name: a-4 }
    spec: { mpiReplicaSpecs: { Launcher: { template: *plain }, Worker: { replicas: 2, template: *pod } } }
  - apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    metadata: { name: a-8 }
    spec: { pytorchReplicaSpecs: { Master: { template: *pod }, Worker: { replicas: 3, template: *pod } } }
  - { apiVersion: kubeflow.org/v1, kind: TFJob, metadata: { name: a-2 }, spec: { tfReplicaSpecs: { Worker: { template: *pod } } } }
  - { apiVersion: kubeflow.org/v1, kind: Notebook, metadata: { name: a-2 }, spec: { template: *pod } }
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    metadata: { name: a-8 }
    spec: { replicas: 2, leaderWorkerTemplate: { size: 3, leaderTemplate: *plain, workerTemplate: *pod } }
  - apiVersion: ray.io/v1
    kind: RayCluster
    metadata: { name: a-10 }
    spec: &ray
      headGroupSpec: { template: *pod }
      workerGroupSpecs: [{ replicas: 2, numOfHosts: 2, template: *pod }]
  - { apiVersion: ray.io/v1, kind: RayJob, metadata: { name: a-10 }, spec: { rayClusterSpec: *ray } }
  - { apiVersion: ray.io/v1, kind: RayService, metadata: { name: a-10 }, spec: { rayClusterConfig: *ray } }
  - apiVersion: serving.kserve.io/v1beta1
    kind: InferenceService
    metadata: { name: a-4 }
    spec: { predictor: { minReplicas: 2, model: { resources: *two } } }
  - apiVersion: sparkoperator.k8s.io/v1beta2
    kind: SparkApplication
    metadata: { name: a-3 }
    spec: { driver: {}, executor: { instances: 3, gpu: { name: nvidia.com/gpu, quantity: 1 } } }
  - apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    metadata: { name: a-8 }
    spec: { trainer: { numNodes: 4, resourcesPerNode: *two } }
  - { apiVersion: kueue.x-k8s.io/v1beta2, kind: Workload, metadata: { name: a-6 }, spec: { podSets: [{ count: 3, template: *pod }] } }
  - apiVersion: v1
    kind: Pod
    metadata: { name: init-and-sidecar-3 }
    spec:
      initContainers:
        - { restartPolicy: Always, resources: { limits: { nvidia.com/gpu: "1" } } }
        - { resources: *two }
      containers: [{ resources: { requests: { nvidia.com/gpu: 1 } } }]
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    metadata: { name: four }
    spec: { spec: { devices: { requests: [{ exactly: { deviceClassName: gpu.nvidia.com, count: 4 } }] } } }
  - apiVersion: v1
    kind: Pod
    metadata: { name: claim-4 }
    spec: { containers: [{}], resourceClaims: [{ resourceClaimTemplateName: four }] }
  - { apiVersion: v1, kind: ResourceQuota, metadata: { name: none }, spec: { hard: { requests.nvidia.com/gpu: 4 } } }
  - { apiVersion: apps/v1, kind: Deployment, metadata: { name: none }, spec: { template: *plain } }
  - { apiVersion: batch/v1, kind: Job, metadata: { name: none }, spec: { suspend: true, template: *pod } }
