{{- include "cudagate.loadCertificate" . -}}
{{- $self := list . "webhook" -}}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "cudagate.namespacedMetadata" $self | nindent 2 }}
data:
  {{- toYaml .certificate | nindent 2 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "cudagate.namespacedMetadata" $self | nindent 2 }}
spec:
  selector:
    {{- include "cudagate.selector" $self | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: serve}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "cudagate.namespacedMetadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.webhook.replicas }}
  selector:
    matchLabels:
      {{- include "cudagate.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "cudagate.selector" $self | nindent 8 }}
      annotations:
        # The certificate is read at start.
        checksum/certificate: {{ get .certificate "tls.crt" | sha256sum | quote }}
    spec:
      {{- include "cudagate.podBasics" $self | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "cudagate.selector" $self | nindent 14 }}
      containers:
        - {{ include "cudagate.containerBasics" $self | indent 10 | trim }}
          args:
            - --tls-certificate=/tls/tls.crt
            - --tls-key=/tls/tls.key
            {{- include "cudagate.settings" . | nindent 12 }}
          ports:
            - {name: serve, containerPort: 8443}
          {{- include "cudagate.probes" "HTTPS" | nindent 10 }}
          {{- include "cudagate.restricted" . | nindent 10 }}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: {{ include "cudagate.name" . }}-webhook}
