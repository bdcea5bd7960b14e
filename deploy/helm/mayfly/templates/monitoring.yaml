{{- $name := include "mayfly.name" . -}}
{{- /* The alerts take the nodes of one job for one group, so each release is a job of its own. */ -}}
{{- $job := print .Release.Namespace "/" $name -}}
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "mayfly.metadata" (list . $name "monitoring") | nindent 2 }}
    {{- range $label, $value := .Values.podMonitor.labels }}
    {{ toJson $label }}: {{ toJson $value }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "mayfly.selector" (list . "member") | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      interval: {{ .Values.podMonitor.interval }}
      authorization:
        credentials:
          name: {{ include "mayfly.secret" . | quote }}
          key: {{ include "mayfly.secretKey" . | quote }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ quote $job }}}
        # A pod's address changes when it restarts, and its name does not.
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
      {{- with .Values.tls.existingSecret }}
      scheme: https
      tlsConfig:
        serverName: {{ include "mayfly.serverName" $ }}
        ca: {secret: {name: {{ quote . }}, key: ca.crt}}
        cert: {secret: {name: {{ quote . }}, key: tls.crt}}
        keySecret: {name: {{ quote . }}, key: tls.key}
      {{- end }}
{{- end }}
{{- if .Values.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "mayfly.metadata" (list . $name "monitoring") | nindent 2 }}
    {{- range $label, $value := .Values.alerts.labels }}
    {{ toJson $label }}: {{ toJson $value }}
    {{- end }}
spec:
  {{- /* A copy of deploy/alerts.yml, since a chart cannot read outside its folder. */}}
  {{- .Files.Get "files/alerts.yml" | replace "job=\"mayfly\"" (printf "job=%q" $job) | fromYaml | toYaml | nindent 2 }}
{{- end }}
