# scripts/docs makes the table in docs/install.md from this file. A comment describes the keys up to the next comment.

image:
  # A released chart names its image; from a checkout, give your own. The tag defaults to the chart's appVersion.
  repository: ""
  tag: ""
  # As in a pod.
  pullPolicy: IfNotPresent
  # The CPUs that the image is built for. Our pods run only on such nodes. Empty for any.
  architectures: [amd64, arm64]
  # Names of Secrets in the release's namespace.
  pullSecrets: []

# enforce, warn or off. A namespace's label cudagate.io/mode replaces it.
mode: enforce

# How long a pod may wait for its image to be read, before it is released unchecked.
maxHold: 5m

# Whether a pod may relax its own mode with the annotation cudagate.io/mode.
allowModeAnnotation: true

# Replaces the severity of findings, by code: fails, warns or "off".
findings: {}

# How a pod is kept from nodes where it is likely to fail: prefer, require or "off". See
# docs/admission.md#likely-failures.
avoidLikelyFailures: prefer

# Changes to a pod that would fail on every node that it may use. They apply only in enforce.
repairs:
  compat:
    # An image whose forward-compatibility libraries pods borrow, such as nvcr.io/nvidia/cuda:13.0.2-base-ubuntu24.04.
    # See docs/repairs.md.
    image: ""
  # Mend LD_LIBRARY_PATH, NVIDIA_DRIVER_CAPABILITIES and runtimeClassName.
  settings: false

# Lets the inspector read all pods' logs, to explain crashes. No line of a log is stored or shown.
explainCrashes: true

# auto writes a report for each workload with a finding, where OpenReports or wgpolicyk8s.io is installed. Or "off".
policyReports: auto

# Groups that may read the published fleet, so that `kubectl cudagate` works for users who may not list nodes.
fleetReaders: []

# A pod that requests one of these is a GPU pod. A name may end in *.
gpuResources: [nvidia.com/gpu, nvidia.com/gpu.shared, nvidia.com/mig-*]
# So is one that asks for one of these device classes, or for another class that selects only NVIDIA's GPUs.
gpuDeviceClasses: [gpu.nvidia.com, mig.nvidia.com]

# Whole names of namespaces whose pods are never touched. The release's own is always exempt.
exemptNamespaces: [kube-system, kube-public, kube-node-lease]
# Containers with these images are never judged. Globs, such as nvcr.io/nvidia/k8s/*.
exemptImages: []

# fixed, elastic, or auto: elastic where Karpenter or the cluster autoscaler shows.
fleet: auto
# Every group of GPU nodes that may be at zero. See docs/autoscalers.md#pools.
pools: []
#  - selector: {cloud.google.com/gke-accelerator: nvidia-l4}
#    gpu: L4
#    driver: "535.104.05"
#    runtime: plain
#    toolkitVersion: "1.17.8"
#    architecture: amd64

# Credentials, mirrors and proxies. See docs/registries.md.
registries:
  # aws, gcp or azure: logs in to that cloud's registries with our pods' workload identity.
  cloud: ""
  # Whether a profile from `cudagate attach` may steer and release pods, in place of reading the image's layers.
  attachedProfiles: true
  # If any are given, images from other registries are admitted unread. Such as ghcr.io/team or "*.pkg.dev".
  allowed: []
  # Registries, as host[:port], that may be read without TLS.
  plainHttp: []
  # Tried in order before the registry itself, such as {docker.io: [mirror.example.com/hub]}.
  mirrors: {}
  # PEM certificates, trusted beside the public roots.
  caBundle: ""
  # For a proxy's URL with a password, set HTTPS_PROXY from a Secret in extraEnv instead.
  proxy: {https: "", http: "", noProxy: ""}
  # Names of pull secrets in the release's namespace, which serve the pods of every namespace.
  pullSecrets: []
  # Whether pods' own imagePullSecrets are read, and if namespaces are given, only there.
  podSecrets: {enabled: true, namespaces: []}
  # Entries as in the kubelet's CredentialProviderConfig. Bring the programs with extraVolumes.
  credentialProviders: []
  # Where those programs are mounted.
  credentialProviderDirectory: /credential-providers

# These go to both the webhook and the inspector, since both ask registries.
extraEnv: []
extraInitContainers: []
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
serviceAccountAnnotations: {}

plugin:
  # Offer nvidia.com/gpu to the kubelet. Leave it off if another device plugin does.
  advertise: false
  # How a container gets its GPUs when advertising: envvar (NVIDIA_VISIBLE_DEVICES), cdi or device-specs.
  allocation: envvar
  # The plugin is privileged unless it has the NVIDIA toolkit's RuntimeClass. See docs/plugin.md#confinement.
  runtimeClassName: ""
  privileged: null
  # For the GPU Operator's NRI mode, which gives GPUs by an annotation and has no RuntimeClass.
  podAnnotations: {}
  # Post events on Nodes. That takes a Role in the namespace "default", which false leaves out.
  events: true
  # Where the node's files are, for the toolkit's configuration and the driver.
  hostRoot: /
  # The driver's root within them. By default the GPU Operator's, GKE's and / are tried.
  driverRoot: ""
  # These replace what the node's files say: legacy, cdi or plain; the NVIDIA toolkit's version, quoted; and disabled,
  # mount, hook or ldconfig. See docs/plugin.md#the-runtime.
  runtime: ""
  toolkitVersion: ""
  compatMode: ""
  # Whether to mark, and to taint, a node on which CUDA cannot start. See docs/plugin.md#when-cuda-cannot-start.
  checkCuda: true
  taintUnusable: false
  # How often the GPUs are probed.
  probeInterval: 30s
  # How long an NVML call may hang before the liveness probe fails. cuInit gets half as long.
  nvmlTimeout: 2m
  # Where device plugins register.
  kubeletDirectory: /var/lib/kubelet/device-plugins
  # system-node-critical applies only while advertising. Otherwise a class of the chart's own, which preempts nothing,
  # takes its place. Any other name always applies, and "" sets none.
  priorityClassName: system-node-critical
  # As in a pod. Fargate and virtual-kubelet nodes are always left out.
  affinity: {}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - operator: Exists
  resources:
    requests: {cpu: 5m, memory: 32Mi}
    limits: {memory: 512Mi}

webhook:
  # The budget lets one replica go at a time.
  replicas: 2
  disruptionBudget: true
  # Check each pod against the node that the scheduler chose. Every binding in the cluster passes through it.
  bindingCheck: true
  # Warn when a workload is applied, and in enforce refuse a rollout that cannot run. See docs/admission.md#workloads.
  workloadWarnings: true
  # The host's network is for a control plane that cannot reach pods, as on EKS with another CNI.
  port: 8443
  metricsPort: 8080
  hostNetwork: false
  certificate:
    # chart, webhook, certManager, or auto: chart under helm install, webhook under helm template.
    source: auto
    # For certManager. By default, a self-signed issuer of the chart's own.
    issuerRef: {}
  # If set, answer only callers with a certificate from this PEM authority, and with one of these names if any.
  clientCertificate: {ca: "", commonNames: []}
  # As in a pod.
  priorityClassName: ""
  affinity: {}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

inspector:
  # Pods released a second, and as many events posted.
  writeRate: 200
  # For one image.
  scanTimeout: 1h
  # How long the profile of an image that no pod uses is kept.
  retention: 720h
  # The size of all stored profiles together. That of a torch image takes about 45 KiB.
  profileCacheMiB: 256
  # The size of all CudaLayer objects together. 0 keeps none.
  layerCacheMiB: 32
  # As in a pod.
  priorityClassName: ""
  affinity: {}
  nodeSelector:
    kubernetes.io/os: linux
  tolerations: []
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 2Gi}

# A ValidatingAdmissionPolicy that confines our changes to pods.
podPolicy: true

networkPolicy:
  # Lets only the webhook's and the metrics' ports be reached.
  enabled: false
  # NetworkPolicy peers that may call the webhook, and those that may read metrics. Empty for any.
  apiServer: []
  monitoring: []
  # Egress rules, which must allow DNS, the API server and the registries. Empty leaves egress open.
  egress: []

monitoring:
  # A ConfigMap with a Grafana dashboard, labelled for Grafana's sidecar.
  dashboard: false
  # Objects for the Prometheus Operator, and labels for them and the dashboard.
  serviceMonitor: false
  alerts: false
  labels: {}
  # The share of GPU pods left unjudged at which an alert fires.
  unjudgedShare: 0.1
