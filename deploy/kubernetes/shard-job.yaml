# One scan as shards over shared storage. When it has ended, merge-job.yaml follows. See docs/deploying.md.
apiVersion: batch/v1
kind: Job
metadata:
  name: hayrake-shards
spec:
  completionMode: Indexed
  completions: 8 # the same as SHARDS below
  parallelism: 8
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      # An eviction does not count as a try.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
      # Nothing could run, as with a bad pattern.
      - action: FailJob
        onExitCodes: {operator: In, values: [2]}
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
        - name: shard
          image: hayrake
          imagePullPolicy: IfNotPresent
          # The query. Kubernetes expands $(NAME) and $$ in it; no shell reads it. A grouped one is written as
          # [--where, "status>=500", --by, path, --top, "10", --distinct, client, /data].
          args: [--total, --lines, -e, ERROR, /data]
          env:
            - {name: SHARDS, value: "8"}
            # Each run has its own directory, so that an earlier run's shard cannot stand in for one that failed.
            - name: RUN
              valueFrom:
                fieldRef:
                  fieldPath: metadata.labels['batch.kubernetes.io/controller-uid']
          command:
            - /bin/sh
            - -c
            - |
              # A pod that is told to stop has not done its share.
              trap 'exit 143' TERM
              mkdir -p "/results/$RUN" || exit 2
              hayrake --shard "$JOB_COMPLETION_INDEX/$SHARDS" --format json --decoder-budget 2G \
                  --output "/results/$RUN/shard-$JOB_COMPLETION_INDEX.json" "$@" &
              wait $!
              status=$?
              # 1 is a result that is not complete. A retry would give the same; the merge reports it.
              [ $status -le 1 ] || exit $status
            - shard
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {cpu: "4", memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data, readOnly: true}
            - {name: results, mountPath: /results}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: hayrake-data, readOnly: true}
        - name: results
          persistentVolumeClaim: {claimName: hayrake-results}
