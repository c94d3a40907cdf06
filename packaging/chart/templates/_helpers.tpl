{{- define "hccmd.name" -}}
{{ .Values.nameOverride | default "hccmd-pod" | quote }}
{{- end }}

{{/* hccmd tells its own pods from HCCM's by the first of these, so no value changes it. */}}
{{- define "hccmd.labels" -}}
app.kubernetes.io/name: hccmd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hccmd.image" -}}
{{- $repository := required "set image.repository to where you have pushed hccmd's image" .Values.image.repository }}
{{- if hasSuffix "hetznercloud/hcloud-cloud-controller-manager" (toString $repository) }}
{{- fail "image.repository names HCCM's image; set it, and image.tag, to hccmd's" }}
{{- end }}
{{- printf "%s:%s" $repository (tpl (toString .Values.image.tag) .) | quote }}
{{- end }}

{{/* A map from each variable to its source. The values' own come last, and so win. */}}
{{- define "hccmd.variables" -}}
{{- $all := dict "HCLOUD_METRICS_ADDRESS" (dict "value" "127.0.0.1:8233") "HCCMD_METRICS_PRIVATE" (dict "value" "true") }}
{{- $given := .Values.env | default dict }}
{{- if not .Values.monitoring.enabled }}
{{- $_ := set $all "HCLOUD_METRICS_ENABLED" (dict "value" "false") }}
{{- end }}
{{- if .Values.networking.enabled }}
{{- $_ := set $all "HCLOUD_NETWORK" .Values.networking.network }}
{{- end }}
{{- if .Values.robot.enabled }}
{{- $_ := set $all "ROBOT_ENABLED" (dict "value" "true") }}
{{- end }}
{{- if .Values.firewall.enabled }}
{{- $_ := set $all "HCCMD_FIREWALL_ENABLED" (dict "value" "true") }}
{{- end }}
{{- if .Values.kubeletCertificates.approve }}
{{- $_ := set $all "HCCMD_KUBELET_CERTIFICATES_APPROVE" (dict "value" "true") }}
{{- end }}
{{- with .Values.kubeletCertificates.extraRanges }}
{{- $_ := set $all "HCCMD_KUBELET_CERTIFICATES_EXTRA_RANGES" (dict "value" (join "," .)) }}
{{- end }}
{{- with .Values.tokenSecret }}
{{- $_ := set $all "HCCMD_HETZNER_TOKEN_SECRET" (dict "value" (printf "%s/%s" $.Release.Namespace .)) }}
{{- $given = omit $given "HCLOUD_TOKEN" "ROBOT_USER" "ROBOT_PASSWORD" }}
{{- end }}
{{- range $name, $source := $given }}
{{- if $source }}
{{- $_ := set $all $name $source }}
{{- end }}
{{- end }}
{{- toYaml $all }}
{{- end }}
