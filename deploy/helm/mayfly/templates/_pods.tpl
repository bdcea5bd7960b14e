{{/* What every pod has. The programs that they run are in deploy/docker/pod. */}}

{{/* Kubernetes expands $(NAME) in arguments and variables, unless the $ is doubled. */}}
{{- define "mayfly.literal" -}}
{{- replace "$" "$$" . | toJson -}}
{{- end -}}

{{/* Takes (list $ COMPONENT), and ends in the labels. */}}
{{- define "mayfly.podMetadata" -}}
{{- $ := first . -}}
annotations: {{ $.Values.podAnnotations | default dict | toJson }}
labels:
  {{- range $name, $value := $.Values.podLabels }}
  {{ toJson $name }}: {{ toJson $value }}
  {{- end }}
  {{- include "mayfly.selector" . | nindent 2 }}
{{- end -}}

{{/* It ends in the volumes, so that more may follow. */}}
{{- define "mayfly.pod" -}}
enableServiceLinks: false
{{- with .Values.podSecurityContext }}
securityContext: {{ toJson . }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ toJson . }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ toJson . }}
{{- end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if .Values.tls.enabled }}
  - {name: tls, secret: {secretName: {{ toJson .Values.tls.existingSecret }}}}
  {{- end }}
{{- end -}}

{{/* It ends in the mounts, so that more may follow. */}}
{{- define "mayfly.container" -}}
image: {{ printf "%s:%s" .Values.image.repository (include "mayfly.tag" .) | toJson }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: tmp, mountPath: /tmp}
  {{- if .Values.tls.enabled }}
  - {name: tls, mountPath: /tls, readOnly: true}
  {{- end }}
{{- end -}}

{{/* YAML reads a tag of digits as a float, which would print as 2.0270115e+07. */}}
{{- define "mayfly.tag" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- if kindIs "string" $tag }}{{ $tag }}{{ else }}{{ int64 $tag }}{{ end -}}
{{- end -}}

{{/* With these, mayflyctl needs no option in any pod, nor does redis-cli unless there is TLS. */}}
{{- define "mayfly.env" -}}
- {name: MAYFLY_NAME, value: {{ include "mayfly.name" . | quote }}}
- {name: MAYFLY_DOMAIN, value: {{ include "mayfly.domain" . | quote }}}
{{- range list "MAYFLY_PASSWORD" "REDISCLI_AUTH" }}
- name: {{ . }}
  valueFrom:
    secretKeyRef:
      name: {{ include "mayfly.secret" $ | quote }}
      key: {{ include "mayfly.secretKey" $ | quote }}
{{- end }}
{{- if .Values.tls.enabled }}
- {name: MAYFLY_CACERT, value: /tls/ca.crt}
- {name: MAYFLY_CERT, value: /tls/tls.crt}
- {name: MAYFLY_KEY, value: /tls/tls.key}
- {name: MAYFLY_SNI, value: {{ include "mayfly.serverName" . | quote }}}
{{- end }}
{{- end -}}
