# Two nodes that share a PostgreSQL database. Put in your own image and name, and run:
#   kubectl create secret generic hop --from-literal=database=postgres://hop:PASSWORD@HOST/hop
#   kubectl apply -f deploy/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hop
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: hop}
  template:
    metadata:
      labels: {app: hop}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
        prometheus.io/path: /-/metrics
    spec:
      # A Service named hop would otherwise add variables that start with HOP_.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 110
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hop
          image: registry.example.com/hop:v1.0.0
          env:
            - {name: HOP_BASE_URL, value: "https://go.example.com"}
            - {name: HOP_DATABASE_FILE, value: /secrets/database}
            - {name: HOP_TRUSTED_PROXIES, value: private}
            - {name: HOP_METRICS_LISTEN, value: ":9090"}
            - {name: HOP_LOG_FORMAT, value: json}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          # Not /-/ready: that fails on every node while the database is away,
          # when each can still redirect from its cache.
          startupProbe:
            httpGet: {path: /-/health, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /-/health, port: http}
          livenessProbe:
            httpGet: {path: /-/health, port: http}
            timeoutSeconds: 5
          # Serve on until the ingress has heard that this node is leaving. Kubernetes 1.30 or later.
          lifecycle:
            preStop:
              sleep: {seconds: 10}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The commands' socket, and uploads while they are imported.
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: secrets, secret: {secretName: hop}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hop
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: hop}
---
apiVersion: v1
kind: Service
metadata:
  name: hop
spec:
  selector: {app: hop}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: hop
spec:
  tls:
    - {hosts: [go.example.com], secretName: hop-tls}
  rules:
    - host: go.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service: {name: hop, port: {name: http}}
