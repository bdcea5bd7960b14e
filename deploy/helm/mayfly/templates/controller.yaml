{{- if include "mayfly.sharded" . -}}
{{- $name := print (include "mayfly.name" .) "-controller" -}}
{{- /* The controller makes this ConfigMap. If it were the chart's, a rollback would rewind it. */ -}}
{{- $record := print (include "mayfly.name" .) "-record" -}}
{{- $metadata := include "mayfly.metadata" (list . $name "controller") -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- $metadata | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $record }}]
    # The controller creates it by server-side apply, which unlike a POST can be limited by name.
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- $metadata | nindent 2 }}
spec:
  replicas: 1
  # Two with different lists of shards would undo each other's work.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "mayfly.selector" (list . "controller") | nindent 6 }}
  template:
    metadata:
      {{- include "mayfly.podMetadata" (list . "controller") | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "mayfly.pod" . | nindent 6 }}
      containers:
        - name: controller
          command:
            - pod-controller
            {{- range include "mayfly.servingGroups" . | fromJsonArray }}
            - {{ . }}-0.{{ include "mayfly.domain" $ }}:6379
            {{- end }}
          {{- include "mayfly.container" . | nindent 10 }}
          resources: {{ toJson .Values.toolResources }}
          env:
            {{- include "mayfly.env" . | nindent 12 }}
            - {name: MAYFLY_STORE, value: "configmap:{{ $record }}"}
          readinessProbe:
            exec:
              command: [test, -e, /tmp/ready]
            periodSeconds: 2
            timeoutSeconds: 5
{{- end }}
