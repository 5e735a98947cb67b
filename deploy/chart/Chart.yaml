apiVersion: v2
name: gpuspend
description: The dashboard, API and metrics of gpuspend, a GPU cost auditor for Kubernetes
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
