# Merges the results of shard-job.yaml into /results/result.json, and prints that. It fails unless they are complete.
apiVersion: batch/v1
kind: Job
metadata:
  name: hayrake-merge
spec:
  backoffLimit: 3
  podFailurePolicy:
    rules:
      # Not complete, or shards that do not belong together: a retry would say the same.
      - action: FailJob
        onExitCodes: {operator: In, values: [1, 2]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: merge
          image: hayrake
          imagePullPolicy: IfNotPresent
          workingDir: /results
          command:
            - /bin/sh
            - -c
            - |
              # An earlier run's result must not pass for this one's.
              rm -f result.json
              hayrake --format json --output result.json --merge shard-*.json
              status=$?
              [ $status -gt 1 ] || cat result.json
              exit $status
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {cpu: "1", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: hayrake-results}
