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
  # How a container gets its GPUs when advertising: envvar (NVIDIA_VISIBLE_DEVICES), cdi or device-specs.
  allocation: envvar
  # A RuntimeClass of the NVIDIA Container Toolkit. Nodes without its handler must be kept out by nodeSelector.
  runtimeClassName: ""
  # By default the plugin is privileged only without a runtimeClassName, since nothing else lets it open the GPUs.
  # Set false where the toolkit is the default runtime.
  privileged: null
  # Where the node's files are, for the toolkit's configuration and the driver.
  hostRoot: /
  # The driver's root within them. By default: /run/nvidia/driver (GPU Operator), /home/kubernetes/bin/nvidia (GKE), /.
  driverRoot: ""
  # These replace what the node's files say: how GPUs reach containers (legacy, cdi or plain), the NVIDIA Container
  # Toolkit's version, and how it treats compat libraries (disabled, mount, hook or ldconfig).
  runtime: ""
  toolkitVersion: ""
  compatMode: ""
  probeInterval: 30s
  # How long an NVML call may hang before the liveness probe fails.
  nvmlTimeout: 2m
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
