# Sourced by the other scripts: installs what is missing, and says so.

say() { printf '%s\n' "$*" >&2; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

has() { command -v "$1" >/dev/null; }

can_install() { has apt-get && { [ "$(id -u)" = 0 ] || has sudo; }; }

update_lists() { [ -n "${updated:-}" ] || { as_root apt-get update -qq >&2 && updated=yes; }; }

install_packages() {
    if ! can_install; then
        say "Install these packages, or your system's equivalents, and run this again: $*"
        exit 1
    fi
    say "Installing $* with apt-get."
    update_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# Takes COMMAND=PACKAGE pairs.
need() {
    missing=
    for pair; do has "${pair%=*}" || missing="$missing ${pair#*=}"; done
    # shellcheck disable=SC2086
    [ -z "$missing" ] || install_packages $missing
}

find_python() {
    for python in python3 python3.13 python3.12 python3.11; do
        "$python" -c 'import ensurepip, sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null && return
    done
    return 1
}

make_venv() {
    find_python || install_packages python3 python3-venv
    find_python || { say "flagpanel needs Python 3.11, 3.12 or 3.13 with its venv module."; exit 1; }
    say "Making .venv with $("$python" --version)."
    "$python" -m venv .venv
}

# Installs requirements/NAME.txt, unless the same pins are in place already.
pin() {
    cmp -s "requirements/$1.txt" ".venv/$1.txt" && return
    say "Installing the Python packages of requirements/$1.txt."
    .venv/bin/python -m pip install --quiet --require-hashes --requirement "requirements/$1.txt" >&2
    cp "requirements/$1.txt" ".venv/$1.txt"
}

# Sets $version to MAJOR.MINOR of what apt-get would install, or to nothing if it cannot say.
offered() {
    version=
    can_install || return 0
    update_lists
    version=$(LC_ALL=C apt-cache policy "$1" | sed -En 's/ *Candidate: ([0-9]+:)?([0-9]+\.[0-9]+).*/\2/p')
}

# The same for COMMAND if it is installed, and otherwise for PACKAGE.
installed_or_offered() {
    if has "$1"; then version=$("$1" --version | sed -En 's/^[^0-9]*([0-9]+\.[0-9]+).*/\1/p'); else offered "$2"; fi
}

is_before() { [ -n "$version" ] && [ "$(printf '%s\n' "$1" "$version" | sort -V | head -n 1)" != "$1" ]; }

# Takes a reason, then the commands that mend it.
obstacle() {
    say "" && say "$1"
    shift
    printf '    %s\n' "$@" >&2
    obstacles=yes
}

check_python() {
    if [ -x .venv/bin/pip ] || find_python; then return; fi
    offered python3
    if is_before 3.11 || { [ -n "$version" ] && ! is_before 3.14; }; then
        obstacle "flagpanel needs Python 3.11 to 3.13, and this system has $version. On Ubuntu:" \
            "sudo apt-get install -y software-properties-common" \
            "sudo add-apt-repository -y ppa:deadsnakes/ppa" \
            "sudo apt-get install -y python3.13 python3.13-venv"
    fi
}

check_bubblewrap() {
    installed_or_offered bwrap bubblewrap
    if is_before 0.8; then
        obstacle "The sandbox needs bubblewrap 0.8 or later, and this system has $version. Build it:" \
            "sudo apt-get install -y ca-certificates curl gcc libc6-dev libcap-dev meson pkg-config xz-utils" \
            "curl -fsSL https://github.com/containers/bubblewrap/releases/download/v0.11.0/bubblewrap-0.11.0.tar.xz | tar -xJ" \
            "meson setup bubblewrap-0.11.0/build bubblewrap-0.11.0" \
            "sudo meson install -C bubblewrap-0.11.0/build" \
            "sudo rm -r bubblewrap-0.11.0"
    fi
}

check_node() {
    installed_or_offered node nodejs
    if is_before 18.0; then
        obstacle "JavaScript submissions need Node.js 18 or later, and this system has $version. Replace it:" \
            "sudo apt-get remove nodejs libnode-dev" \
            "sudo apt-get install -y ca-certificates curl" \
            "curl -fsSL https://deb.nodesource.com/setup_22.x | sudo bash -" \
            "sudo apt-get install -y nodejs"
    fi
}

# AppArmor does not restrict root, but root's sandboxes run under an ordinary id.
as_ordinary_user() { if [ "$(id -u)" = 0 ]; then setpriv --reuid 65533 --regid 65533 --clear-groups "$@"; else "$@"; fi; }

check_apparmor() {
    restricted=$(PATH="$PATH:/sbin:/usr/sbin" sysctl -n kernel.apparmor_restrict_unprivileged_userns 2>/dev/null) || return 0
    [ "$restricted" = 1 ] || return 0
    profile=/etc/apparmor.d/bwrap-userns-restrict
    if has bwrap; then
        if as_ordinary_user bwrap --unshare-all --ro-bind / / true 2>/dev/null; then return; fi
    elif [ -e "$profile" ]; then
        return
    fi
    obstacle "AppArmor keeps the sandbox from making user namespaces. Allow them to bubblewrap alone:" \
        "sudo apt-get install -y apparmor-profiles bubblewrap" \
        "sudo cp -n /usr/share/apparmor/extra-profiles/bwrap-userns-restrict $profile" \
        "sudo apparmor_parser --replace $profile"
}

# What this system's own packages cannot mend is for its owner to decide, so it is only printed.
check_system() {
    obstacles=
    check_python
    check_bubblewrap
    check_node
    check_apparmor
    [ -z "$obstacles" ] || { say "" && say "Nothing was installed. Run the commands above, then run this again."; exit 1; }
}

prepare_to_run() {
    check_system
    need bwrap=bubblewrap redis-server=redis-server node=nodejs npm=npm git=git
    PATH="$PATH:/sbin:/usr/sbin" ldconfig -p | grep -q 'libseccomp\.so\.2' || install_packages libseccomp2
    [ -x .venv/bin/pip ] || make_venv
    pin run
    [ -x .venv/bin/flagpanel ] || .venv/bin/python -m pip install --quiet --no-deps --editable . >&2
}
