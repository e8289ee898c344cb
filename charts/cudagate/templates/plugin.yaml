{{- $self := list . "plugin" -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "cudagate.namespacedMetadata" $self | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "cudagate.selector" $self | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels:
        {{- include "cudagate.selector" $self | nindent 8 }}
    spec:
      {{- include "cudagate.podBasics" $self | nindent 6 }}
      priorityClassName: {{ quote .Values.plugin.priorityClassName }}
      containers:
        - {{ include "cudagate.containerBasics" $self | indent 10 | trim }}
          args:
            - --node-name=$(NODE_NAME)
            - --driver-root=/driver-root
            - {{ printf "--probe-interval=%v" .Values.plugin.probeInterval | quote }}
            {{- with .Values.plugin.runtime }}
            - {{ printf "--runtime=%s" . | quote }}
            {{- end }}
            {{- with .Values.plugin.toolkitVersion }}
            {{- if not (kindIs "string" .) }}
            {{- fail "quote plugin.toolkitVersion: YAML reads 1.20 as the number 1.2" }}
            {{- end }}
            - {{ printf "--toolkit=%s" . | quote }}
            {{- end }}
            {{- if .Values.plugin.advertise }}
            - --advertise
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: serve, containerPort: 8080}
          {{- include "cudagate.probes" "HTTP" | nindent 10 }}
          securityContext:
            # NVML opens /dev/nvidia*, which no runtime gives to a pod that has not been allocated a GPU.
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          volumeMounts:
            # The driver may be mounted after this pod has started.
            - {name: driver-root, mountPath: /driver-root, readOnly: true, mountPropagation: HostToContainer}
            {{- if .Values.plugin.advertise }}
            - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
            {{- end }}
      volumes:
        - name: driver-root
          hostPath: {path: {{ quote .Values.plugin.driverRoot }}}
        {{- if .Values.plugin.advertise }}
        - name: device-plugins
          hostPath: {path: {{ quote .Values.plugin.kubeletDirectory }}}
        {{- end }}
