# hayraked on every node, over the logs of that node's pods. It needs the Secret hayrake-token, and a namespace
# that admits hostPath volumes. See docs/deploying.md.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hayrake
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hayraked
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hayraked
    spec:
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
          effect: NoSchedule
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        # The runtime writes logs as root:root, mode 0640.
        supplementalGroups: [0]
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: hayraked
          image: hayrake
          imagePullPolicy: IfNotPresent
          command:
            - hayraked
            # /var/log/containers holds only absolute links into /var/log/pods, so both are mounted at their own paths.
            - --root=/var/log/pods
            - --root=/var/log/containers
            - --metrics=0.0.0.0:9127
            - --token-file=/run/secrets/hayrake/token
            - --state=/var/lib/hayrake
            - --state-size=512M
            # The Service's names. Without TLS, the page and the HTTP API refuse a name that is not listed.
            - --http-host=hayrake
            - --http-host=hayrake.$(NAMESPACE)
            - --http-host=hayrake.$(NAMESPACE).svc
            - --http-host=hayrake.$(NAMESPACE).svc.cluster.local
          # tls/daemonset-patch.yaml replaces these, so every port that takes the token belongs here.
          args:
            - --listen=0.0.0.0:7127
            - --http=0.0.0.0:7128
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - name: resp
              containerPort: 7127
            - name: page
              containerPort: 7128
            - name: metrics
              containerPort: 9127
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            exec:
              command: [hayrake, --server=127.0.0.1:7127, --token-file=/run/secrets/hayrake/token, --ping]
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            # The number of threads and --max-memory follow these limits.
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: pods, mountPath: /var/log/pods, readOnly: true}
            - {name: containers, mountPath: /var/log/containers, readOnly: true}
            - {name: token, mountPath: /run/secrets/hayrake, readOnly: true}
            - {name: state, mountPath: /var/lib/hayrake}
      volumes:
        - name: pods
          hostPath: {path: /var/log/pods, type: Directory}
        - name: containers
          hostPath: {path: /var/log/containers, type: Directory}
        - name: token
          secret: {secretName: hayrake-token}
        # It outlives a restart of the container. docs/deploying.md has one that outlives the pod too.
        - name: state
          emptyDir: {sizeLimit: 2Gi}
---
# Headless: each pod answers for its own node, so the name gives all their addresses and balances nothing.
apiVersion: v1
kind: Service
metadata:
  name: hayrake
spec:
  clusterIP: None
  # A pod that is not ready must show in a result as unreadable, and not be missing from it.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: hayraked
  ports:
    - {name: resp, port: 7127, targetPort: resp}
    - {name: page, port: 7128, targetPort: page}
    - {name: metrics, port: 9127, targetPort: metrics}
