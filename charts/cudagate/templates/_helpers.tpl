{{/*
`helm upgrade --reuse-values` leaves out the values that were added after the installed release, so the templates read
those as (.Values.a).b, and take their absence for the default.
*/}}

{{/* Takes a value that is true by default. */}}
{{- define "cudagate.unlessFalse" -}}
{{- if ne (toString .) "false" }}true{{ end -}}
{{- end -}}

{{- define "cudagate.name" -}}
{{- ternary .Release.Name (printf "%s-cudagate" .Release.Name) (contains "cudagate" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{/* These take a list of the root context and a component's name. */}}

{{- define "cudagate.selector" -}}
app.kubernetes.io/name: cudagate
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{- define "cudagate.metadata" -}}
name: {{ include "cudagate.name" (first .) }}-{{ last . }}
labels:
  {{- include "cudagate.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end -}}

{{- define "cudagate.namespacedMetadata" -}}
{{ include "cudagate.metadata" . }}
namespace: {{ (first .).Release.Namespace | quote }}
{{- end -}}

{{- define "cudagate.podBasics" -}}
{{- $root := first . -}}
{{- $values := get $root.Values (last .) -}}
{{- if eq (last .) "plugin" -}}
  {{- $values = deepCopy $values -}}
  {{- $_ := set $values "affinity" (include "cudagate.pluginAffinity" $root | fromJson) -}}
  {{- if include "cudagate.pluginYields" $root -}}
    {{- $_ := set $values "priorityClassName" (print (include "cudagate.name" $root) "-plugin") -}}
  {{- end -}}
{{- end -}}
enableServiceLinks: false
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
{{- with $values.affinity }}
affinity: {{ toJson . }}
{{- end }}
{{- with $values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end -}}

{{- define "cudagate.containerBasics" -}}
{{- $root := first . -}}
{{- $repository := required "set image.repository to where scripts/image pushed the image" $root.Values.image.repository -}}
name: {{ last . }}
image: {{ printf "%s:%s" $repository (toString ($root.Values.image.tag | default $root.Chart.AppVersion)) | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
command: [/usr/bin/cudagate-{{ last . }}]
resources: {{ toJson (get $root.Values (last .)).resources }}
{{- end -}}

{{/* Takes HTTP or HTTPS. */}}
{{- define "cudagate.probes" -}}
livenessProbe:
  httpGet: {path: /healthz, port: serve, scheme: {{ . }}}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: serve, scheme: {{ . }}}
  periodSeconds: 2
  timeoutSeconds: 2
{{- end -}}

{{- define "cudagate.restricted" -}}
securityContext:
  runAsNonRoot: true
  {{- /* OpenShift gives each namespace its own range of ids, and refuses others. */}}
  {{- if not (include "cudagate.onOpenShift" .) }}
  runAsUser: 65532
  runAsGroup: 65532
  {{- end }}
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end -}}
