apiVersion: v2
name: hccmd
description: A Kubernetes cloud controller manager for Hetzner
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.30.0-0"
