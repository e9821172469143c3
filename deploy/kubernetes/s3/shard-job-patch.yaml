# Makes shard-job.yaml count a bucket, so that it needs no volume for its input. See docs/deploying.md.
spec:
  template:
    spec:
      # For the role of a service account, in place of keys in the Secret:
      # serviceAccountName: hayrake
      containers:
        - name: shard
          args: [--total, --lines, -e, ERROR, "s3://logs/app/"]
          envFrom:
            # AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, AWS_ENDPOINT_URL and the like.
            - secretRef: {name: hayrake-s3, optional: true}
          volumeMounts:
            - {mountPath: /data, $patch: delete}
            # For a file that one of those variables names, as AWS_CA_BUNDLE does.
            - {name: s3, mountPath: /run/secrets/hayrake-s3, readOnly: true}
      volumes:
        - {name: data, $patch: delete}
        - name: s3
          secret: {secretName: hayrake-s3, optional: true}
