# HAYRAKE_DATA=/var/log HAYRAKE_TOKEN_FILE=$PWD/token docker compose -f deploy/container/compose.yaml up -d
name: hayrake

services:
  hayraked:
    image: hayrake
    build:
      context: ../..
    pull_policy: build
    restart: unless-stopped
    # The daemon's --max-memory follows this limit.
    mem_limit: ${HAYRAKE_MEMORY:-1g}
    command:
      # The name by which other services reach the HTTP API.
      - --http-host=hayraked
    ports:
      # These ports are not encrypted, so only this machine may connect. compose.tls.yaml adds two for others.
      - "127.0.0.1:7127:7127"
      - "127.0.0.1:${HAYRAKE_PAGE_PORT:-7128}:7128"
    volumes:
      - type: bind
        source: ${HAYRAKE_DATA:?set it to the absolute path of the directory to count}
        target: /data
        read_only: true
      - state:/var/lib/hayrake
    # A group that may read the files, such as 4 (adm) for Debian's /var/log.
    group_add:
      - "${HAYRAKE_GROUP:-65532}"
    secrets:
      - hayrake-token
    read_only: true
    cap_drop:
      - ALL
    security_opt:
      - no-new-privileges
      # For io_uring; read in docs/deploying.md what it risks.
      # - seccomp=seccomp.json

volumes:
  state:

secrets:
  hayrake-token:
    file: ${HAYRAKE_TOKEN_FILE:?set it to the absolute path of the file that holds the token}
