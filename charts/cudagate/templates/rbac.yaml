{{- $name := include "cudagate.name" . -}}
{{- range $component := list "plugin" "webhook" "inspector" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "cudagate.namespacedMetadata" (list $ $component) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "cudagate.metadata" (list $ $component) | nindent 2 }}
rules:
  {{- if eq $component "plugin" }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  {{- else }}
  - {apiGroups: [""], resources: [nodes, namespaces], verbs: [list, watch]}
  # Pull secrets, by name only.
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  # To release a pod, and to fail one.
  - {apiGroups: [""], resources: [pods, pods/status], verbs: [patch]}
  # To post a cause on the Deployment or CronJob.
  - {apiGroups: [""], resources: [events], verbs: [create, get, patch]}
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  {{- end }}
  {{- if eq $component "webhook" }}
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [cudagate.io], resources: [cudaimages], verbs: [get]}
  {{- else if eq $component "inspector" }}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [cudagate.io], resources: [cudaimages], verbs: [get, create, patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "cudagate.metadata" (list $ $component) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-{{ $component }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-{{ $component }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- $lease := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") "resourceNames" (list (print $name "-inspector")) }}
{{- $events := dict "apiGroups" (list "") "resources" (list "events") }}
{{- $write := dict "verbs" (list "get" "create" "patch") }}
{{- $watch := dict "verbs" (list "list" "watch") }}
{{- range $component, $rule := dict "webhook" (merge (dict) $lease $watch) "inspector" (merge (dict) $lease $write) "plugin" (merge (dict) $events $write) }}
{{- /* The events of Nodes live in the default namespace. */}}
{{- $namespace := ternary "default" $.Release.Namespace (eq $component "plugin") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "cudagate.metadata" (list $ $component) | nindent 2 }}
  namespace: {{ quote $namespace }}
rules:
  - {{ toJson $rule }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "cudagate.metadata" (list $ $component) | nindent 2 }}
  namespace: {{ quote $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-{{ $component }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-{{ $component }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
