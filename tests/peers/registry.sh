# shellcheck shell=bash
# Debian's docker-registry on loopback. Source this file, and stop what you start: `trap stop_registry EXIT`.

registry_tools=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)/target/peers

# Unpacks the package rather than installing it, which would start a service that listens on every address.
install_registry() {
    [[ -x $registry_tools/docker-registry ]] && return
    mkdir -p "$registry_tools"
    (
        unpacked=$(mktemp -d -p "$registry_tools") && cd "$unpacked" || exit
        trap 'rm -rf "$unpacked"' EXIT
        apt-get -qq download docker-registry 2>/dev/null || { "$registry_tools/../../scripts/apt-install" && apt-get -qq download docker-registry; }
        dpkg-deb -x ./*.deb . && mv usr/bin/docker-registry "$registry_tools/"
    ) >&2
}

# Starts an empty registry and sets REGISTRY to 127.0.0.1:PORT. It has no password and no TLS, unless the caller sets
# the server's own REGISTRY_AUTH_* or REGISTRY_HTTP_TLS_* variables. Its files are in $registry_directory.
start_registry() {
    install_registry || return
    registry_directory=$(mktemp -d)
    cat >"$registry_directory/config.yml" <<EOF
version: 0.1
storage: { filesystem: { rootdirectory: "$registry_directory/data" } }
http: { addr: "127.0.0.1:0" }
EOF
    : >"$registry_directory/log"
    "$registry_tools/docker-registry" serve "$registry_directory/config.yml" >>"$registry_directory/log" 2>&1 &
    registry_pid=$!
    for _ in {1..600}; do
        REGISTRY=$(sed -n 's/.*listening on \(127\.0\.0\.1:[0-9]*\).*/\1/p' "$registry_directory/log")
        [[ $REGISTRY ]] && return
        kill -0 "$registry_pid" 2>/dev/null || break
        sleep 0.1
    done
    echo "the registry did not start:" >&2
    cat "$registry_directory/log" >&2
    stop_registry
    return 1
}

stop_registry() {
    [[ ${registry_pid:-} ]] || return 0
    kill "$registry_pid" 2>/dev/null || true
    wait "$registry_pid" 2>/dev/null || true
    rm -rf "$registry_directory"
    registry_pid=
}
