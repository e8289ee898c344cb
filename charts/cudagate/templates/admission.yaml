{{- include "cudagate.loadCertificate" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "cudagate.metadata" (list . "webhook") | nindent 2 }}
webhooks:
  - {{ include "cudagate.webhook" (list . "mutate") | indent 4 | trim }}
    {{- include "cudagate.onGpuPods" . | nindent 4 }}
    sideEffects: None
    # A later webhook may change the image.
    reinvocationPolicy: IfNeeded
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "cudagate.metadata" (list . "webhook") | nindent 2 }}
webhooks:
  - {{ include "cudagate.webhook" (list . "validate") | indent 4 | trim }}
    {{- include "cudagate.onGpuPods" . | nindent 4 }}
    sideEffects: NoneOnDryRun
  {{- if .Values.webhook.bindingCheck }}
  - {{ include "cudagate.webhook" (list . "bind") | indent 4 | trim }}
    timeoutSeconds: 1
    sideEffects: NoneOnDryRun
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/binding]}
  {{- end }}
