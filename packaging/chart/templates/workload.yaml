{{- if not (has .Values.kind (list "Deployment" "DaemonSet")) }}
{{- fail "kind must be Deployment or DaemonSet" }}
{{- end }}
{{- $variables := include "hccmd.variables" . | fromYaml }}
apiVersion: apps/v1
kind: {{ .Values.kind }}
metadata:
  name: {{ include "hccmd.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "hccmd.labels" . | nindent 4 }}
spec:
  {{- if eq .Values.kind "Deployment" }}
  replicas: {{ int .Values.replicaCount }}
  {{- $strategy := .Values.strategy | default dict }}
  strategy: {{ eq (get $strategy "type") "Recreate" | ternary (dict "type" "Recreate") $strategy | toJson }}
  {{- end }}
  selector:
    matchLabels: {{- include "hccmd.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "hccmd.labels" . | fromYaml) (.Values.podLabels | default dict) | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      # The pod network cannot start before hccmd has initialised the Node.
      hostNetwork: true
      dnsPolicy: {{ .Values.dnsPolicy | quote }}
      dnsConfig: {{ toJson .Values.dnsConfig }}
      serviceAccountName: {{ include "hccmd.name" . }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - {{ kindIs "string" . | ternary (dict "name" .) . | toJson }}
        {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      volumes: {{ toJson .Values.extraVolumes }}
      tolerations:
        - {operator: Exists, key: node.cloudprovider.kubernetes.io/uninitialized}
        - {operator: Exists, key: node.kubernetes.io/not-ready}
        - {operator: Exists, key: node.kubernetes.io/network-unavailable}
        - {operator: Exists, key: node.cilium.io/agent-not-ready}
        - {operator: Exists, key: node-role.kubernetes.io/control-plane}
        - {operator: Exists, key: node-role.kubernetes.io/master}
        - {operator: Exists, key: CriticalAddonsOnly}
        {{- range .Values.additionalTolerations }}
        - {{ toJson . }}
        {{- end }}
      containers:
        - name: hccmd
          image: {{ include "hccmd.image" . }}
          args:
            {{- if .Values.networking.enabled }}
            - {{ printf "--cluster-cidr=%s" .Values.networking.clusterCIDR | quote }}
            {{- end }}
            {{- range $flag, $value := .Values.args }}
            {{- if eq (toString $value) "" }}
            - {{ printf "--%s" $flag | quote }}
            {{- else if not (kindIs "invalid" $value) }}
            - {{ printf "--%s=%v" $flag $value | quote }}
            {{- end }}
            {{- end }}
          env:
            {{- range $name, $source := $variables }}
            - name: {{ $name | quote }}
              {{- /* Helm leaves the default's valueFrom beside a given value. */}}
              {{- if hasKey $source "value" }}
              value: {{ tpl (toString $source.value) $ | quote }}
              {{- else }}
              valueFrom: {{- tpl (toYaml $source.valueFrom) $ | nindent 16 }}
              {{- end }}
            {{- end }}
          {{- if .Values.monitoring.enabled }}
          {{- $port := $variables.HCLOUD_METRICS_ADDRESS.value | default ":8233" | splitList ":" | last | int }}
          ports:
            - {name: metrics, containerPort: {{ $port }}}
          {{- if not .Values.env.HCLOUD_METRICS_ADDRESS }}
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: metrics, path: /healthz}
          {{- end }}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson .Values.securityContext }}
          volumeMounts: {{ toJson .Values.extraVolumeMounts }}
