# Adds TLS on port 7129, for other machines. Give it as a second --file, after compose.yaml. See docs/deploying.md.
services:
  hayraked:
    command:
      - --listen=tls:0.0.0.0:7129
      - --tls-cert=/run/tls/tls.crt
      - --tls-key=/run/tls/tls.key
      # To let in only the clients that have a certificate from this authority:
      # - --tls-ca=/run/tls/ca.crt
    ports:
      - "7129:7129"
    volumes:
      # The directory and not its files, so that a renewed certificate is seen.
      - type: bind
        source: ${HAYRAKE_TLS_DIR:?set it to the absolute path of the directory that holds tls.crt and tls.key}
        target: /run/tls
        read_only: true
