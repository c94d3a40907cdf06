{{- $monitor := .Values.monitoring.podMonitor }}
{{- $isKnown := .Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor" }}
{{- if and .Values.monitoring.enabled $monitor.enabled $isKnown }}
{{- $selector := dict "matchLabels" (include "hccmd.labels" . | fromYaml) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "hccmd.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ toJson $monitor.labels }}
  annotations: {{ toJson $monitor.annotations }}
spec: {{ set (tpl (toYaml $monitor.spec) . | fromYaml) "selector" $selector | toJson }}
{{- end }}
