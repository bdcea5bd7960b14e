{{- $outside := .Values.outside -}}
{{- if $outside.enabled }}
{{- range $number := untilStep 1 (int (add1 .Values.shards)) 1 }}
{{- range $ordinal := until (int $.Values.members) }}
{{- $pod := printf "%s-%d" (include "mayfly.group" (list $ $number)) $ordinal }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "mayfly.metadata" (list $ (print $pod "-outside") "member") | nindent 2 }}
  annotations: {{ toJson $outside.annotations | replace "{pod}" $pod }}
spec:
  type: {{ $outside.type }}
  # A member that is stopping is not ready, but still redirects its clients.
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: {{ $pod }}
  ports:
    - name: redis
      port: {{ $outside.port }}
      targetPort: outside
      {{- if eq $outside.type "NodePort" }}
      nodePort: {{ add (include "mayfly.firstNodePort" (list $ $number)) $ordinal }}
      {{- end }}
{{- end }}
{{- end }}
{{- end }}
