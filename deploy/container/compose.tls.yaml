# Adds TLS for other machines: the protocol on port 7129, and the page and the HTTP API on 7130.
# Give it as a second --file, after compose.yaml. See docs/deploying.md.
services:
  hayraked:
    command:
      # This list replaces that of compose.yaml.
      - --http-host=hayraked
      - --listen=tls:0.0.0.0:7129
      - --http=tls:0.0.0.0:7130
      - --tls-cert=/run/tls/tls.crt
      - --tls-key=/run/tls/tls.key
      # To let in only the clients that have a certificate from this authority:
      # - --tls-ca=/run/tls/ca.crt
    ports:
      - "7129:7129"
      - "7130:7130"
    volumes:
      # The directory and not its files, so that a renewed certificate is seen.
      - type: bind
        source: ${HAYRAKE_TLS_DIR:?set it to the absolute path of the directory that holds tls.crt and tls.key}
        target: /run/tls
        read_only: true
