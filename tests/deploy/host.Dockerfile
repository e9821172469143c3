# A Debian machine with PACKAGES, on which the package has been installed.
ARG BASE
FROM ${BASE}
ARG PACKAGES
ENV DEBIAN_FRONTEND=noninteractive
RUN apt-get update -qq && apt-get install -qq -y --no-install-recommends ${PACKAGES} >/dev/null
COPY hayrake.deb /root/
RUN apt-get install -qq -y --no-install-recommends /root/hayrake.deb >/dev/null
