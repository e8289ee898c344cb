{{/*
Whether the plugin gets a priority that preempts nothing. Labels alone are not worth a user's pod. This goes by the name,
since `helm upgrade --reuse-values` passes the default on as if it had been set.
*/}}
{{- define "cudagate.pluginYields" -}}
{{- if and (not .Values.plugin.advertise) (eq (toString .Values.plugin.priorityClassName) "system-node-critical") }}true{{ end -}}
{{- end -}}

{{/* plugin.affinity as JSON, with each required term narrowed to real machines. On the others the pod would never start. */}}
{{- define "cudagate.pluginAffinity" -}}
{{- $real := list (dict "key" "eks.amazonaws.com/compute-type" "operator" "NotIn" "values" (list "fargate"))
    (dict "key" "type" "operator" "NotIn" "values" (list "virtual-kubelet")) -}}
{{- $affinity := deepCopy (.Values.plugin.affinity | default dict) -}}
{{- $nodes := $affinity.nodeAffinity | default dict -}}
{{- $terms := ($nodes.requiredDuringSchedulingIgnoredDuringExecution).nodeSelectorTerms | default (list dict) -}}
{{- range $terms }}{{ $_ := set . "matchExpressions" (concat (.matchExpressions | default list) $real) }}{{ end -}}
{{- $_ := set $nodes "requiredDuringSchedulingIgnoredDuringExecution" (dict "nodeSelectorTerms" $terms) -}}
{{- set $affinity "nodeAffinity" $nodes | toJson -}}
{{- end -}}
