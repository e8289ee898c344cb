image:
  # Where `scripts/image` pushed it. Required.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# enforce, warn or off. A namespace's label cudagate.io/mode replaces it.
mode: enforce

# How long a pod may wait for its image to be read, before it is released unchecked.
maxHold: 5m

# A pod that requests one of these is a GPU pod. A name may end in *.
gpuResources: [nvidia.com/gpu, nvidia.com/gpu.shared, nvidia.com/mig-*]

# Pods here are never touched. The release's own namespace is always exempt.
exemptNamespaces: [kube-system, kube-public, kube-node-lease]

registries:
  # Registries, as host[:port], that may be read without TLS.
  plainHttp: []

plugin:
  # Offer nvidia.com/gpu to the kubelet. Leave it off if another device plugin does.
  advertise: false
  # The host directory below which the driver's libraries lie:
  # /run/nvidia/driver with the GPU Operator, /home/kubernetes/bin/nvidia on GKE.
  driverRoot: /
  # How GPUs reach containers (legacy, cdi or plain), and the NVIDIA Container Toolkit's version.
  # Left empty, they are unknown, and a failure that depends on them is only a warning.
  runtime: ""
  toolkitVersion: ""
  probeInterval: 30s
  kubeletDirectory: /var/lib/kubelet/device-plugins
  priorityClassName: system-node-critical
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  resources:
    requests: {cpu: 5m, memory: 32Mi}
    limits: {memory: 256Mi}

webhook:
  replicas: 2
  # Check each pod against the node that the scheduler chose. Every binding in the cluster passes through it.
  bindingCheck: true
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

inspector:
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 2Gi}
