{{/* What every webhook has. Takes a list of the root context and a route. */}}
{{- define "cudagate.webhook" -}}
{{- $root := first . -}}
name: {{ last . }}.cudagate.io
admissionReviewVersions: [v1]
# Our own failure never blocks a cluster.
failurePolicy: Ignore
clientConfig:
  caBundle: {{ get $root.certificate "ca.crt" }}
  service:
    name: {{ include "cudagate.name" $root }}-webhook
    namespace: {{ $root.Release.Namespace | quote }}
    path: /{{ last . }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ append $root.Values.exemptNamespaces $root.Release.Namespace | toStrings | uniq | toJson }}
    - {key: cudagate.io/mode, operator: NotIn, values: ["off"]}
{{- end -}}

{{/* Sends only the creation of GPU pods to a webhook. Kubernetes requires a limit for an extended resource. */}}
{{- define "cudagate.onGpuPods" -}}
{{- $tests := list "false" -}}
{{- range .Values.gpuResources -}}
  {{- $tests = append $tests (ternary (printf "r.startsWith(%q)" (trimSuffix "*" .)) (printf "r == %q" .) (hasSuffix "*" .)) -}}
{{- end -}}
{{- $wantsGpu := printf "has(c.resources) && has(c.resources.limits) && c.resources.limits.exists(r, %s)" (join " || " $tests) -}}
timeoutSeconds: 5
rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
matchConditions:
  - name: gpu-pod
    expression: >-
      (has(object.spec.containers) && object.spec.containers.exists(c, {{ $wantsGpu }})) ||
      (has(object.spec.initContainers) && object.spec.initContainers.exists(c, {{ $wantsGpu }})) ||
      (has(object.metadata.annotations) && object.metadata.annotations.exists(k, k.startsWith("cudagate")))
{{- end -}}
