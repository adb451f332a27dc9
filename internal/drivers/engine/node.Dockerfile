# A plain Debian that boots systemd. Kubernetes comes later, from the base image.
ARG BASE
FROM ${BASE}
ARG APT_MIRROR
RUN set -eu; \
    if [ -n "${APT_MIRROR:-}" ]; then \
        . /etc/os-release; \
        rm -f /etc/apt/sources.list.d/*; \
        printf 'deb %s %s main\n' "$APT_MIRROR" "$VERSION_CODENAME" >/etc/apt/sources.list; \
    fi; \
    apt-get -o APT::Update::Error-Mode=any update; \
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        systemd systemd-sysv dbus iproute2 procps ca-certificates; \
    apt-get clean; \
    rm -rf /var/lib/apt/lists/* /var/lib/dbus/machine-id /etc/machine-id; \
    touch /etc/machine-id
CMD ["/sbin/init"]
