apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "hccmd.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "hccmd.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
