# Merges the results of shard-job.yaml into /results/RUN/result.json, and prints that. It fails unless they are
# complete. See docs/deploying.md.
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
          env:
            # The uid of the Job hayrake-shards.
            - {name: RUN, value: ""}
          command:
            - /bin/sh
            - -c
            - |
              [ -n "$RUN" ] || { echo 'Set RUN to the uid of the Job hayrake-shards.' >&2; exit 2; }
              cd "/results/$RUN" || exit 2
              # An earlier merge's result must not pass for this one's.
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
