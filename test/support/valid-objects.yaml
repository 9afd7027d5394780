# Valid objects of the commonest kinds, as charts write them. Several of one kind give the mutations fields that clash.
pod: &pod
  serviceAccountName: web
  imagePullSecrets: [{ name: registry }]
  terminationGracePeriodSeconds: 30
  dnsPolicy: ClusterFirst
  dnsConfig: { nameservers: [192.0.2.53], searches: [shop.example], options: [{ name: ndots, value: "2" }] }
  hostAliases: [{ ip: 192.0.2.7, hostnames: [db.example] }]
  nodeSelector: { kubernetes.io/os: linux }
  securityContext:
    runAsUser: 1000
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [4]
    seccompProfile: { type: RuntimeDefault }
    sysctls: [{ name: net.core.somaxconn, value: "1024" }]
  tolerations:
    - { key: pool, operator: Equal, value: web, effect: NoSchedule }
    - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60 }
  topologySpreadConstraints:
    - {
        maxSkew: 1,
        topologyKey: topology.kubernetes.io/zone,
        whenUnsatisfiable: ScheduleAnyway,
        labelSelector: { matchLabels: { app: web } },
      }
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{ matchExpressions: [{ key: pool, operator: In, values: [web] }] }]
      preferredDuringSchedulingIgnoredDuringExecution:
        - { weight: 10, preference: { matchExpressions: [{ key: spot, operator: DoesNotExist }] } }
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            {
              topologyKey: kubernetes.io/hostname,
              labelSelector: { matchExpressions: [{ key: app, operator: In, values: [web] }] },
            }
  initContainers:
    - { name: migrate, image: "shop/migrate:1", command: [migrate], volumeMounts: [{ name: tmp, mountPath: /tmp }] }
  containers:
    - name: web
      image: shop/web:1
      imagePullPolicy: IfNotPresent
      args: [--port, "8080"]
      terminationMessagePolicy: FallbackToLogsOnError
      ports:
        [{ name: http, containerPort: 8080, protocol: TCP }, { name: metrics, containerPort: 9100, hostPort: 9100 }]
      env:
        - { name: MODE, value: live }
        - { name: POD, valueFrom: { fieldRef: { apiVersion: v1, fieldPath: metadata.name } } }
        - { name: CPUS, valueFrom: { resourceFieldRef: { resource: limits.cpu, divisor: "1" } } }
        - { name: URL, valueFrom: { secretKeyRef: { name: db, key: url } } }
        - { name: LEVEL, valueFrom: { configMapKeyRef: { name: conf, key: level, optional: true } } }
      envFrom: [{ configMapRef: { name: env }, prefix: APP_ }, { secretRef: { name: env } }]
      resources: { requests: { cpu: 100m, memory: 128Mi }, limits: { cpu: "1", memory: 512Mi } }
      livenessProbe:
        {
          httpGet: { path: /live, port: http, scheme: HTTP, httpHeaders: [{ name: X-Probe, value: live }] },
          initialDelaySeconds: 5,
          periodSeconds: 10,
          successThreshold: 1,
        }
      readinessProbe: { tcpSocket: { port: 8080 }, timeoutSeconds: 2, successThreshold: 2, failureThreshold: 3 }
      startupProbe: { exec: { command: [ready] }, failureThreshold: 30 }
      lifecycle: { preStop: { exec: { command: [drain] } } }
      securityContext:
        {
          allowPrivilegeEscalation: false,
          privileged: false,
          readOnlyRootFilesystem: true,
          runAsGroup: 1000,
          capabilities: { drop: [ALL] },
        }
      volumeMounts:
        - { name: conf, mountPath: /etc/web/web.ini, subPath: web.ini, readOnly: true }
        - { name: tmp, mountPath: /tmp }
        - { name: host, mountPath: /host, mountPropagation: HostToContainer }
  volumes:
    - { name: conf, configMap: { name: conf, defaultMode: 420, items: [{ key: web.ini, path: web.ini }] } }
    - { name: tls, secret: { secretName: tls } }
    - { name: tmp, emptyDir: { medium: Memory, sizeLimit: 64Mi } }
    - { name: host, hostPath: { path: /var/log, type: Directory } }
    - { name: files, persistentVolumeClaim: { claimName: files } }
    - name: mixed
      projected:
        sources:
          - serviceAccountToken: { path: token, expirationSeconds: 3600, audience: api }
          - secret: { name: db }
          - downwardAPI: { items: [{ path: labels, fieldRef: { fieldPath: metadata.labels } }] }
small: &small
  containers:
    [{ name: run, image: "shop/run:1", ports: [{ containerPort: 9000 }], readinessProbe: { grpc: { port: 9000 } } }]
labels: &labels { app: web, app.kubernetes.io/version: 1.2.0 }
selector: &selector { matchLabels: { app: web } }
claim:
  &claim {
    accessModes: [ReadWriteOnce],
    storageClassName: fast,
    volumeMode: Filesystem,
    resources: { requests: { storage: 1Gi } },
  }
backend: &backend { service: { name: web, port: { number: 80 } } }
rules: &rules
  - { apiGroups: [""], resources: [pods, configmaps], verbs: [get, list] }
  - { apiGroups: [apps], resources: [deployments], resourceNames: [web], verbs: [patch] }
subjects: &subjects
  - { kind: ServiceAccount, name: web, namespace: shop }
  - { kind: Group, name: team, apiGroup: rbac.authorization.k8s.io }

objects:
  apps/v1 Deployment deployments:
    - spec:
        replicas: 2
        minReadySeconds: 5
        revisionHistoryLimit: 3
        progressDeadlineSeconds: 300
        selector: *selector
        strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 } }
        template: { metadata: { labels: *labels, annotations: { prometheus.io/scrape: "true" } }, spec: *pod }
    - spec:
        { selector: *selector, strategy: { type: Recreate }, template: { metadata: { labels: *labels }, spec: *small } }
  apps/v1 StatefulSet statefulsets:
    - spec:
        serviceName: web
        replicas: 3
        podManagementPolicy: Parallel
        selector: *selector
        updateStrategy: { type: RollingUpdate, rollingUpdate: { partition: 1 } }
        persistentVolumeClaimRetentionPolicy: { whenDeleted: Retain, whenScaled: Delete }
        volumeClaimTemplates: [{ metadata: { name: data }, spec: *claim }]
        template:
          {
            metadata: { labels: *labels },
            spec: { containers: [{ name: db, image: "db:1", volumeMounts: [{ name: data, mountPath: /data }] }] },
          }
    - spec:
        {
          serviceName: web,
          selector: *selector,
          updateStrategy: { type: OnDelete },
          template: { metadata: { labels: *labels }, spec: *pod },
        }
  apps/v1 DaemonSet daemonsets:
    - spec:
        selector: *selector
        updateStrategy: { type: RollingUpdate, rollingUpdate: { maxUnavailable: 10%, maxSurge: 0 } }
        template:
          {
            metadata: { labels: *labels },
            spec: { <<: *pod, securityContext: {}, hostNetwork: true, hostPID: true, restartPolicy: Always },
          }
  batch/v1 Job jobs:
    - spec:
        {
          backoffLimit: 2,
          activeDeadlineSeconds: 600,
          ttlSecondsAfterFinished: 60,
          template: { spec: { <<: *pod, restartPolicy: Never } },
        }
    - spec:
        {
          completions: 4,
          parallelism: 2,
          completionMode: Indexed,
          template: { metadata: { labels: *labels }, spec: { <<: *small, restartPolicy: OnFailure } },
        }
  batch/v1 CronJob cronjobs:
    - spec:
        schedule: "*/15 2-4 * * MON-FRI"
        timeZone: Europe/Berlin
        concurrencyPolicy: Forbid
        startingDeadlineSeconds: 60
        successfulJobsHistoryLimit: 1
        jobTemplate:
          {
            metadata: { labels: *labels },
            spec: { backoffLimit: 1, template: { spec: { <<: *small, restartPolicy: OnFailure } } },
          }
  v1 Pod pods:
    - spec: { <<: *pod, restartPolicy: Never, hostname: web, subdomain: shop, activeDeadlineSeconds: 60 }
  v1 Service services:
    - spec:
        type: ClusterIP
        selector: { app: web }
        sessionAffinity: ClientIP
        sessionAffinityConfig: { clientIP: { timeoutSeconds: 600 } }
        internalTrafficPolicy: Cluster
        ports:
          [
            { name: http, port: 80, targetPort: http, protocol: TCP, appProtocol: http },
            { name: metrics, port: 9100, targetPort: 9100 },
          ]
    - spec:
        {
          type: LoadBalancer,
          externalTrafficPolicy: Local,
          loadBalancerSourceRanges: [192.0.2.0/24],
          selector: { app: web },
          ports: [{ port: 443, nodePort: 30043 }],
        }
    - spec: { clusterIP: None, publishNotReadyAddresses: true, selector: { app: web }, ports: [{ port: 5432 }] }
    - spec: { type: ExternalName, externalName: db.example }
  networking.k8s.io/v1 Ingress ingresses:
    - spec:
        ingressClassName: nginx
        tls: [{ hosts: [shop.example], secretName: tls }]
        rules:
          - host: shop.example
            http:
              paths:
                - { path: /, pathType: Prefix, backend: *backend }
                - {
                    path: /api,
                    pathType: ImplementationSpecific,
                    backend: { service: { name: api, port: { name: http } } },
                  }
    - spec: { defaultBackend: *backend }
  networking.k8s.io/v1 NetworkPolicy networkpolicies:
    - spec:
        podSelector: *selector
        policyTypes: [Ingress, Egress]
        ingress: [{ from: [{ podSelector: *selector, namespaceSelector: {} }], ports: [{ port: http, protocol: TCP }] }]
        egress:
          [{ to: [{ ipBlock: { cidr: 10.0.0.0/8, except: [10.1.0.0/16] } }], ports: [{ port: 8000, endPort: 9000 }] }]
  v1 ConfigMap configmaps:
    - { data: { web.ini: "a = 1", LEVEL: info }, binaryData: { logo.png: aGk= }, immutable: false }
  v1 Secret secrets:
    - { type: Opaque, data: { url: aGk= }, stringData: { user: web } }
    - { type: kubernetes.io/tls, data: { tls.crt: aGk=, tls.key: aGk= } }
    - { type: kubernetes.io/dockerconfigjson, stringData: { .dockerconfigjson: '{"auths": {}}' } }
  v1 ServiceAccount serviceaccounts:
    - { automountServiceAccountToken: false, imagePullSecrets: [{ name: registry }] }
  v1 PersistentVolumeClaim persistentvolumeclaims:
    - spec: { <<: *claim, selector: *selector }
  rbac.authorization.k8s.io/v1 Role roles:
    - rules: *rules
  rbac.authorization.k8s.io/v1 ClusterRole clusterroles:
    - rules: *rules
    - rules: [{ nonResourceURLs: [/metrics], verbs: [get] }]
    - aggregationRule: { clusterRoleSelectors: [*selector] }
  rbac.authorization.k8s.io/v1 RoleBinding rolebindings:
    - { roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: web }, subjects: *subjects }
  rbac.authorization.k8s.io/v1 ClusterRoleBinding clusterrolebindings:
    - { roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: web }, subjects: *subjects }
  policy/v1 PodDisruptionBudget poddisruptionbudgets:
    - spec: { minAvailable: 1, selector: *selector, unhealthyPodEvictionPolicy: AlwaysAllow }
    - spec: { maxUnavailable: 50%, selector: *selector }
  autoscaling/v2 HorizontalPodAutoscaler horizontalpodautoscalers:
    - spec:
        minReplicas: 2
        maxReplicas: 5
        scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: web }
        metrics:
          - { type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 80 } } }
          - { type: Pods, pods: { metric: { name: requests }, target: { type: AverageValue, averageValue: "100" } } }
          - { type: External, external: { metric: { name: queue }, target: { type: Value, value: "30" } } }
        behavior:
          {
            scaleDown:
              {
                stabilizationWindowSeconds: 300,
                selectPolicy: Max,
                policies: [{ type: Percent, value: 50, periodSeconds: 60 }],
              },
          }
  v1 ResourceQuota resourcequotas:
    - spec: { hard: { pods: "10", requests.cpu: "4", limits.memory: 8Gi } }
