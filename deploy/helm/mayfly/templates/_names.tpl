{{/* Names and labels. deploy/docker/pod/pod-common.sh derives the same names of groups and members. */}}

{{/* It leaves room for a suffix in the 52 characters of a StatefulSet's or CronJob's name. */}}
{{- define "mayfly.name" -}}
{{- contains "mayfly" .Release.Name | ternary .Release.Name (printf "%s-mayfly" .Release.Name) | trunc 43 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes (list $ NUMBER). The first group has the bare name, so that it can become a shard. */}}
{{- define "mayfly.group" -}}
{{- include "mayfly.name" (first .) }}{{ if gt (int (last .)) 1 }}-shard{{ last . }}{{ end -}}
{{- end -}}

{{- define "mayfly.domain" -}}
{{- include "mayfly.name" . }}-members.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain -}}
{{- end -}}

{{/* All the members have one certificate, so any one's name verifies it, however it is reached. */}}
{{- define "mayfly.serverName" -}}
{{- include "mayfly.name" . }}-0.{{ include "mayfly.domain" . -}}
{{- end -}}

{{/* Takes (list $ NUMBER). Each group has room for the most members, so that growing moves no port. */}}
{{- define "mayfly.firstNodePort" -}}
{{- add (first .).Values.outside.firstNodePort (mul 7 (sub (last .) 1)) -}}
{{- end -}}

{{- define "mayfly.secret" -}}
{{- .Values.auth.existingSecret | default (include "mayfly.name" .) -}}
{{- end -}}

{{- define "mayfly.secretKey" -}}
{{- empty .Values.auth.existingSecret | ternary "password" .Values.auth.existingSecretKey -}}
{{- end -}}

{{/* Empty for false. */}}
{{- define "mayfly.sharded" -}}
{{- if or (gt (int .Values.shards) 1) (eq .Values.clusterMode "sharded") }}true{{ end -}}
{{- end -}}

{{/* The Service through which a client can write. */}}
{{- define "mayfly.entry" -}}
{{- include "mayfly.name" . }}{{ if include "mayfly.sharded" . }}-seed{{ end -}}
{{- end -}}

{{/* The StatefulSets that are to hold keys, as a JSON list. */}}
{{- define "mayfly.servingGroups" -}}
{{- $groups := list -}}
{{- range $number := untilStep 1 (int (add1 .Values.shards)) 1 -}}
  {{- if not (has (toString $number) (toStrings ($.Values.drain | default list))) -}}
    {{- $groups = append $groups (include "mayfly.group" (list $ $number)) -}}
  {{- end -}}
{{- end -}}
{{- toJson $groups -}}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "mayfly.selector" -}}
app.kubernetes.io/name: mayfly
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes (list $ NUMBER). */}}
{{- define "mayfly.groupSelector" -}}
{{ include "mayfly.selector" (list (first .) "member") }}
mayfly/shard: {{ last . | quote }}
{{- end -}}

{{/* Takes (list $ NAME COMPONENT), and ends in the labels, so that more may follow. */}}
{{- define "mayfly.metadata" -}}
{{- $ := first . -}}
name: {{ index . 1 | quote }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "mayfly.selector" (list $ (last .)) | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
  helm.sh/chart: {{ printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_" | quote }}
{{- end -}}
