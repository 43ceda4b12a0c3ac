# shellcheck shell=bash
# Puts the tools that build plugins in other languages on the PATH, and installs them under target/ if they
# are missing. Source it from the repository's root.

tools=$PWD/target/toolchains

use_python() {
    local python
    python=$(scripts/python-env peers tests/peers/requirements.txt)
    PATH=$(dirname "$python"):$PATH
}

# What `host new` asks for, and the linters.
use_js() {
    mkdir -p "$tools/js"
    sed 's/{{name}}/tools/' host/author/templates/js/package.json.in >"$tools/js/package.json"
    npm install --prefix "$tools/js" --silent --no-audit --no-fund --no-save \
        oxlint@1.101.0 prettier@3.10.3 typescript@7.1.2
    PATH=$tools/js/node_modules/.bin:$PATH
}

use_c() {
    local packages=(clang lld make wasi-libc libclang-rt-dev-wasm32)
    if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
        scripts/apt-install "${packages[@]}"
    fi
    [ -x "$tools/c/bin/wit-bindgen" ] || CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet wit-bindgen-cli \
        --version 0.63.0 --locked --debug --no-default-features --features c --root "$tools/c"
    PATH=$tools/c/bin:$PATH
}
