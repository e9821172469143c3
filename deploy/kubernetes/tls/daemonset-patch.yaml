# Turns the DaemonSet's ports 7127 and 7128 into TLS. It needs the Secret hayrake-tls, with tls.crt and tls.key as
# cert-manager writes them. See docs/deploying.md.
spec:
  template:
    spec:
      containers:
        - name: hayraked
          args:
            - --listen=tls:0.0.0.0:7127
            - --http=tls:0.0.0.0:7128
            - --tls-cert=/run/secrets/hayrake-tls/tls.crt
            - --tls-key=/run/secrets/hayrake-tls/tls.key
            # To let in only the clients that have a certificate from this authority:
            # - --tls-ca=/run/secrets/hayrake-tls/ca.crt
            # For the probe, so that an expired certificate does not restart every pod.
            - --listen=127.0.0.1:7126
          livenessProbe:
            exec:
              command: [hayrake, --server=127.0.0.1:7126, --token-file=/run/secrets/hayrake/token, --ping]
          volumeMounts:
            # With no subPath, so that a renewed certificate is seen.
            - {name: tls, mountPath: /run/secrets/hayrake-tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: hayrake-tls}
