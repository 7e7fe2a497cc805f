# Sourced by run.sh and test.sh. Writes only to standard error, since --json output must stay clean.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv
bin=$venv/bin
[[ $OSTYPE != msys* && $OSTYPE != cygwin* ]] || bin=$venv/Scripts
source "$root/packaging/torch_build.sh"

say() { printf '%s\n' "$*" >&2; }
die() { say "anyplay: $*"; exit 1; }
pip() { "$bin/python" -m pip --disable-pip-version-check "$@" </dev/null; }

# Installs those of the named Debian packages that are missing. Fails if some still are.
install_packages() {
    command -v apt-get >/dev/null || return 0
    local installed name missing=() sudo=() answer
    installed=$'\n'$(dpkg-query -W -f='${db:Status-Status} ${Package}\n')$'\n'
    for name in "$@"; do
        # Newer releases have renamed some libraries with the suffix t64.
        [[ $installed == *$'\n'"installed $name"$'\n'* || $installed == *$'\n'"installed ${name}t64"$'\n'* ]] ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    say "Missing system packages: ${missing[*]}"
    if ((EUID != 0)); then
        sudo=(sudo)
        if ! { [[ -t 0 ]] && read -r -p "Install them with sudo apt-get? [y/N] " answer && [[ $answer == [yY]* ]]; }; then
            say "Not installed. To do it yourself: sudo apt-get install ${missing[*]}"
            return 1
        fi
    fi
    "${sudo[@]}" apt-get update -qq >&2 </dev/null || true
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 </dev/null
}

make_venv() {
    local python
    for python in ${PYTHON:-} python3 python3.14 python3.13 python3.12 python3.11 python ""; do
        [[ -n $python ]] || die "Python 3.11 or newer is needed. Install it, or name it in PYTHON."
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    if ! "$python" -c 'import ensurepip' 2>/dev/null; then
        install_packages "$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')" ||
            die "Python's venv module is needed to go on."
    fi
    "$python" -m venv --clear "$venv" >&2 || die "$venv could not be made."
    printf '%s' "$root" >"$venv/made-for"
}

# set_up app|dev
set_up() {
    local lists=("$root/packaging/system-packages.txt") target=$root stamp=$venv/installed-$1 wanted
    if [[ $1 == dev ]]; then
        lists+=("$root/packaging/test-packages.txt")
        target="${root}[dev]"
    fi
    # shellcheck disable=SC2046
    install_packages $(grep -hv '^#' "${lists[@]}") || say "Going on without them; 'anyplay doctor' tells what works."

    # A virtual environment does not survive a move of its folder, or the removal of its Python.
    [[ -x $bin/python && $(cat "$venv/made-for" 2>/dev/null) == "$root" ]] || make_venv
    install_torch
    wanted=$(cat "$root/pyproject.toml" "$root/packaging/constraints.txt" | cksum)
    [[ $(cat "$stamp" 2>/dev/null) != "$wanted" ]] || return 0
    say "Installing Anyplay into $venv. The first time, this downloads PyTorch and takes some minutes."
    pip install -c "$root/packaging/constraints.txt" -e "$target" >&2 ||
        die "pip failed. See its message above, then run this again."
    # pip leaves an editable package uncompiled, and Python may be told not to keep what it compiles at each start.
    "$bin/python" -m compileall -q "$root"/{adapters,playground,sessions,widgets} >&2 || true
    printf '%s' "$wanted" | tee "$venv/installed-app" >"$stamp"
}
