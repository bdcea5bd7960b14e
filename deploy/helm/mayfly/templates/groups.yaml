{{- $name := include "mayfly.name" . -}}
{{- $scheme := ternary "HTTPS" "HTTP" .Values.tls.enabled -}}
# The number of members is not in the pods' template, so that changing it restarts none.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "mayfly.metadata" (list . (print $name "-members") "member") | nindent 2 }}
data:
  members: {{ .Values.members | quote }}
{{- range $number := untilStep 1 (int (add1 .Values.shards)) 1 }}
{{- $group := include "mayfly.group" (list $ $number) }}
{{- $selector := include "mayfly.groupSelector" (list $ $number) | fromYaml | toJson }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "mayfly.metadata" (list $ $group "member") | nindent 2 }}
spec:
  replicas: {{ $.Values.members }}
  serviceName: {{ $name }}-members
  # No member is ready until a majority runs.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{ $selector }}
  template:
    metadata:
      {{- include "mayfly.podMetadata" (list $ "member") | nindent 6 }}
        mayfly/shard: {{ quote $number }}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: {{ $.Values.terminationGracePeriodSeconds }}
      affinity:
        podAntiAffinity:
          {{- if eq $.Values.spread.hosts "required" }}
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{ $selector }}
          {{- else }}
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{ $selector }}
          {{- end }}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: {{ eq $.Values.spread.zones "required" | ternary "DoNotSchedule" "ScheduleAnyway" }}
          labelSelector:
            matchLabels: {{ $selector }}
      {{- include "mayfly.pod" $ | nindent 6 }}
        {{- if not $.Values.persistence.enabled }}
        - {name: data, emptyDir: {}}
        {{- end }}
      containers:
        - name: mayfly
          command: [pod-member]
          {{- include "mayfly.container" $ | nindent 10 }}
            - {name: data, mountPath: /data}
          resources: {{ toJson $.Values.resources }}
          env:
            {{- include "mayfly.env" $ | nindent 12 }}
            - name: MAYFLY_POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: MAYFLY_MEMBERS
              valueFrom:
                configMapKeyRef: {name: {{ $name }}-members, key: members}
            - name: MAYFLY_SETTINGS
              value: {{ include "mayfly.settings" $ | include "mayfly.literal" }}
            {{- with $.Values.outside }}
            {{- if .enabled }}
            - {name: MAYFLY_OUTSIDE_HOST, value: {{ quote .host }}}
            {{- if eq .type "NodePort" }}
            - {name: MAYFLY_FIRST_NODE_PORT, value: {{ include "mayfly.firstNodePort" (list $ $number) | quote }}}
            {{- else }}
            - {name: MAYFLY_OUTSIDE_PORT, value: {{ quote .port }}}
            {{- end }}
            {{- end }}
            {{- end }}
          ports:
            - {name: redis, containerPort: 6379}
            - {name: primary, containerPort: 6381}
            - {name: sentinel, containerPort: 26379}
            - {name: http, containerPort: 8080}
            {{- if $.Values.outside.enabled }}
            - {name: outside, containerPort: 6380}
            {{- end }}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 1
            failureThreshold: 120
          # Nothing answers while a script runs, so this waits for a minute.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Ready means that it could take over now, so a rollout may stop the next.
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 1
            timeoutSeconds: 2
            failureThreshold: 3
          lifecycle:
            preStop:
              exec:
                command: [pod-stop, {{ quote $.Values.lingerSeconds }}]
  {{- if $.Values.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ $.Values.persistence.size }}
  {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "mayfly.metadata" (list $ $group "member") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ $selector }}
{{- end }}
