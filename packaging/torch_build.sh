# Sourced by setup.sh. PyPI has one build of torch: on Linux for CUDA 13, on Windows for the CPU. PyTorch's own index
# has the others. ANYPLAY_TORCH_INDEX names a mirror of that; if it is set and empty, only PyPI is used.

torch_index=${ANYPLAY_TORCH_INDEX-https://download.pytorch.org/whl}

pinned() { sed -n "s/^$1==//p" "$root/packaging/constraints.txt" | tr -d '\r'; }

# Prints cpu, cu126 or cu130; or nothing, where there is no choice or the driver does not answer.
# anyplay_adapters/machine/gpus.py judges the installed build by the same figures.
suited_build() {
    [[ $(uname -s) != Darwin ]] || return 0
    command -v nvidia-smi >/dev/null || { echo cpu; return; }
    local cards driver capability
    cards=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null) || return 0
    read -r driver capability < <(tr -d ',\r' <<<"$cards" | sort -k2,2nr) # the newest card decides
    driver=${driver%%.*} capability=${capability/./}
    [[ $driver$capability =~ ^[0-9]+$ ]] || return 0
    if ((capability >= 100 || (capability >= 75 && driver >= 580))); then
        echo cu130
    elif ((capability >= 50 && driver >= 525)); then
        echo cu126
    else
        echo cpu
    fi
}

# Prints the installed version with its build, as in 2.14.1+cu130.
installed_torch() {
    cat "$venv"/{lib/python*,Lib}/site-packages/torch/version.py 2>/dev/null | sed -n "s/^__version__ = '\(.*\)'.*/\1/p" || true
}

# index_offers BUILD. It gives up within seconds, since many machines reach only a mirror of PyPI.
index_offers() {
    [[ -n $torch_index ]] && "$bin/python" - "$torch_index/$1/torch/" "torch-$(pinned torch)+$1" 2>/dev/null <<'END'
import os, sys, threading, urllib.parse, urllib.request
threading.Timer(5, os._exit, [1]).start()  # a socket's timeout would not cover looking up the name
try:
    os._exit(sys.argv[2] not in urllib.parse.unquote(urllib.request.urlopen(sys.argv[1]).read().decode()))
finally:
    os._exit(1)
END
}

# Installs the build that suits this machine, without its dependencies, unless the one there will do.
install_torch() {
    local build version present
    build=$(suited_build) version=$(pinned torch) present=$(installed_torch)
    if [[ ${present%%+*} == "$version" ]]; then
        # Any build runs on a CPU, and one that the user has chosen is left alone.
        [[ $build == cu* && $present != *+$build && $present =~ \+(cpu|cu126|cu130)$ ]] || return 0
    elif [[ -z $build || ($build == cu130 && $(uname -s) == Linux) ]]; then
        return 0
    fi
    if ! index_offers "$build"; then
        [[ $build == cpu ]] || say "torch's build $build suits this GPU, but is out of reach. Models will run on the CPU."
        return 0
    fi
    say "Installing torch's build $build, which suits this machine."
    rm -f "$venv"/installed-*
    # The libraries of CUDA 12 and 13 have packages of different names that own the same files.
    # shellcheck disable=SC2046
    pip uninstall -y torch torchvision $(pip list --format=freeze | grep -E '^(nvidia|cuda)-' | cut -d= -f1) >&2
    pip install --no-deps --index-url "$torch_index/$build" "torch==$version+$build" \
        "torchvision==$(pinned torchvision)" >&2 || say "That failed. Going on with PyPI's build."
}
