# Shared by the scripts: where things are, and how to install what is missing.
# shellcheck shell=bash

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export MAYFLY_PEERS=${MAYFLY_PEERS:-$PWD/build/peers}
export MAYFLY_VENV=${MAYFLY_VENV:-$PWD/build/venv}

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the calling script's opening comment.
usage() { sed -n '2,/^[^#]/s/^# \?//p' "scripts/${0##*/}"; }

# Prints the lines of the named lists in scripts/packages, without comments and blank lines.
listed() {
  local list
  for list in "$@"; do
    sed -e 's/#.*//' -e 's/[[:space:]]*$//' -e '/^$/d' "scripts/packages/$list.txt"
  done
}

missing_packages() {
  local wanted
  mapfile -t wanted < <(listed "$@")
  comm -23 <(printf '%s\n' "${wanted[@]}" | sort -u) \
    <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "${wanted[@]}" 2>/dev/null |
      sed -n 's/^installed //p' | sort -u)
}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt here: assuming that the equivalents of scripts/packages/*.txt are installed." >&2
    return
  fi
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}"
  # One unreachable source fails the update, though the others may hold all that is needed.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

install_python_packages() {
  local pinned=(scripts/packages/python*.txt) installed=$MAYFLY_VENV/installed.txt
  cat "${pinned[@]}" | cmp -s - "$installed" && return
  [[ -x $MAYFLY_VENV/bin/pip ]] || python3 -m venv "$MAYFLY_VENV"
  "$MAYFLY_VENV/bin/pip" install --quiet --disable-pip-version-check "${pinned[@]/#/-r}"
  cat "${pinned[@]}" >"$installed"
}

# configure PRESET [CMAKE_OPTION]...
configure() {
  local options=(--log-level=WARNING --preset "$@")
  [[ ${CI:-} != true ]] || options+=(-DMAYFLY_WERROR=ON)
  cmake "${options[@]}" >/dev/null
}
