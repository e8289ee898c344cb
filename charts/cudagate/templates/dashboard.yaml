{{- if (.Values.monitoring).dashboard }}
{{- $labels := merge (deepCopy (.Values.monitoring.labels | default dict)) (dict "grafana_dashboard" "1") }}
apiVersion: v1
kind: ConfigMap
metadata: {{ include "cudagate.namespacedMetadata" (list . "dashboard") | fromYaml | merge (dict "labels" $labels) | toJson }}
data:
  cudagate.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
