{{- $source := include "cudagate.certificateSource" . -}}
{{- $name := include "cudagate.name" . -}}
{{- if eq $source "chart" }}
{{- include "cudagate.loadCertificate" . }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "cudagate.namespacedMetadata" (list . "webhook") | nindent 2 }}
data:
  {{- toYaml .certificate | nindent 2 }}
{{- else if eq $source "webhook" }}
# The webhook fills it.
apiVersion: v1
kind: Secret
metadata:
  {{- include "cudagate.namespacedMetadata" (list . "certificate") | nindent 2 }}
{{- else }}
{{- $issuer := .Values.webhook.certificate.issuerRef }}
{{- if not $issuer }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "cudagate.namespacedMetadata" (list . "webhook") | nindent 2 }}
spec:
  selfSigned: {}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "cudagate.namespacedMetadata" (list . "webhook") | nindent 2 }}
spec:
  secretName: {{ include "cudagate.certificateSecret" . }}
  commonName: cudagate
  dnsNames: [{{ $name }}-webhook.{{ .Release.Namespace }}.svc]
  issuerRef: {{ $issuer | default (dict "name" (print $name "-webhook")) | toJson }}
  {{- if not $issuer }}
  # It is its own authority, so each renewal is a moment of distrust.
  duration: 87600h
  {{- end }}
{{- end }}
