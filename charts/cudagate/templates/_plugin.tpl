{{/*
Whether the plugin gets a priority that preempts nothing. Labels alone are not worth a user's pod. This goes by the name,
since `helm upgrade --reuse-values` passes the default on as if it had been set.
*/}}
{{- define "cudagate.pluginYields" -}}
{{- if and (not .Values.plugin.advertise) (eq (toString .Values.plugin.priorityClassName) "system-node-critical") }}true{{ end -}}
{{- end -}}
