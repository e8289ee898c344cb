{{- if include "cudagate.onOpenShift" . }}
{{- include "cudagate.grant" (dict "root" . "name" "plugin-scc" "rules" "privilegedScc" "accounts" (list "plugin") "namespace" .Release.Namespace) }}
{{- include "cudagate.grant" (dict "root" . "name" "scc" "rules" "anyScc" "accounts" (list "webhook" "inspector")) }}
{{- end }}
