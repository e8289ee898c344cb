{{- $self := list . "inspector" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "cudagate.namespacedMetadata" $self | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "cudagate.selector" $self | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "cudagate.selector" $self | nindent 8 }}
    spec:
      {{- include "cudagate.podBasics" $self | nindent 6 }}
      containers:
        - {{ include "cudagate.containerBasics" $self | indent 10 | trim }}
          args:
            - --identity=$(POD_NAME)
            {{- include "cudagate.settings" . | nindent 12 }}
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          ports:
            - {name: serve, containerPort: 8080}
          {{- include "cudagate.probes" "HTTP" | nindent 10 }}
          {{- include "cudagate.restricted" . | nindent 10 }}
