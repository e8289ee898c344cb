{{- define "cudagate.onOpenShift" -}}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}true{{ end -}}
{{- end -}}

{{- define "cudagate.rules.privilegedScc" -}}
# For the host's files.
- {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use]}
{{- end -}}

{{- define "cudagate.rules.anyScc" -}}
# Removing a gate makes OpenShift admit the pod again, by the constraints of its service account and of whoever removes
# it. A pod that was admitted by those of its creator would stay held.
- {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], verbs: [use]}
{{- end -}}
