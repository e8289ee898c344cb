# The daemons fill these. They are here so that they go when the release does.
{{- range list "fleet" "rounds" "crashes" "ledger" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "cudagate.namespacedMetadata" (list $ .) | nindent 2 }}
{{- end }}
