apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "cudagate.namespacedMetadata" (list . "trust") | nindent 2 }}
data:
  registries.crt: {{ .Values.registries.caBundle | default "" | quote }}
  clients.crt: {{ (.Values.webhook.clientCertificate).ca | default "" | quote }}
