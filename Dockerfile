# hayraked, serving /data on port 7127, and the page and the HTTP API on 7128. See docs/deploying.md.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY deploy/packages.sh deploy/
COPY deploy/packages/ deploy/packages/
RUN apt-get update -qq \
    && apt-get install -qq -y --no-install-recommends make >/dev/null \
    && deploy/packages.sh install build deb
COPY . .
RUN make -j"$(nproc)" all build/depends && strip build/hayrake build/hayraked

FROM ${BASE}
# The libraries come as packages, so that their licences travel with them and a scanner sees their versions.
COPY --from=build /src/build/depends /tmp/depends
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get satisfy -qq -y --no-install-recommends "$(cat /tmp/depends)" >/dev/null \
    && apt-get clean \
    && rm -rf /tmp/depends /var/lib/apt/lists/* \
    && mkdir /data \
    && mkdir -m 1777 /var/lib/hayrake
COPY --from=build /src/build/hayrake /src/build/hayraked /usr/local/bin/

# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 7127 7128
# For --state. It is open to all, so that --user works; the daemon keeps to a private directory inside it.
VOLUME /var/lib/hayrake
HEALTHCHECK --interval=30s --timeout=5s --start-period=5s \
    CMD ["hayrake", "--server", "127.0.0.1:7127", "--token-file", "/run/secrets/hayrake-token", "--ping"]

# Words after the image's name are further options of hayraked.
ENTRYPOINT ["hayraked", "--root", "/data", "--listen", "0.0.0.0:7127", "--http", "0.0.0.0:7128", \
    "--token-file", "/run/secrets/hayrake-token", "--state", "/var/lib/hayrake"]
CMD []
