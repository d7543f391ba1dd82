{{- if and (gt (int .Values.replicas) 1) (not .Values.secret) }}
{{- fail "Several replicas share their metadata and key: set `secret` to a Secret with TAILRACE_DATABASE_URL and TAILRACE_SECRET_KEY." }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "tailrace.name" . }}
  labels: {{- include "tailrace.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "tailrace.name" . }}-hosts
  replicas: {{ int .Values.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "tailrace.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tailrace.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would set TAILRACE_PORT and the like for a Service named tailrace.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      imagePullSecrets: {{- toYaml .Values.image.pullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tailrace.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: tailrace
          image: "{{ required "Set image.repository to where you pushed the image of deploy/Dockerfile." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          env:
            {{- if .Values.secret }}
            {{- range list "TAILRACE_DATABASE_URL" "TAILRACE_SECRET_KEY" "TAILRACE_ADMIN_PASSWORD" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: { name: {{ quote $.Values.secret }}, key: {{ . }}, optional: {{ eq . "TAILRACE_ADMIN_PASSWORD" }} }
            {{- end }}
            {{- end }}
            - name: TAILRACE_HOST_ADDRESS
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            {{- if .Values.sharedLogsClaim }}
            - { name: TAILRACE_LOG_DIR, value: /var/lib/tailrace-shared/logs }
            {{- end }}
            {{- with .Values.ingress.host }}
            - { name: TAILRACE_CONSOLE_URL, value: {{ printf "https://%s" . | quote }} }
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: console, containerPort: 3000 }
            - { name: metrics, containerPort: 9464 }
            - { name: hosts, containerPort: 2480 }
          startupProbe:
            httpGet: { path: /health/live, port: metrics }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /health/live, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /health/ready, port: metrics }
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/tailrace }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.sharedLogsClaim }}
            - { name: logs, mountPath: /var/lib/tailrace-shared }
            {{- end }}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - { name: tmp, emptyDir: {} }
        {{- with .Values.sharedLogsClaim }}
        - { name: logs, persistentVolumeClaim: { claimName: {{ quote . }} } }
        {{- end }}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ quote .Values.storage.size }} }
