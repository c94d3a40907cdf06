{{- if .Values.agent.enabled }}
{{- $name := printf "%s-agent" (include "hccmd.name" . | trimAll "\"") | quote }}
{{- $labels := dict "app.kubernetes.io/name" "hccmd-agent" "app.kubernetes.io/instance" .Release.Name | toJson }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
rules:
  # Learn the addresses.
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  # Say on its Node which it holds.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ $labels }}
spec:
  selector:
    matchLabels: {{ $labels }}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      hostNetwork: true
      dnsPolicy: Default
      serviceAccountName: {{ $name }}
      priorityClassName: system-node-critical
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - {{ kindIs "string" . | ternary (dict "name" .) . | toJson }}
        {{- end }}
      nodeSelector: {{ toJson .Values.agent.nodeSelector }}
      tolerations: [{operator: Exists}]
      volumes:
        - {name: handover, hostPath: {path: /run/hccmd, type: DirectoryOrCreate}}
      containers:
        - name: agent
          image: {{ include "hccmd.image" . }}
          args: [agent]
          env:
            - {name: HCCMD_AGENT_NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          resources: {{ toJson .Values.agent.resources }}
          volumeMounts:
            - {name: handover, mountPath: /run/hccmd, readOnly: true}
          securityContext:
            # Any other user would lose the capability as the program starts.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities: {drop: [ALL], add: [NET_ADMIN]}
{{- end }}
