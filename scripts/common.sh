# Sourced by every script: moves to the root of the checkout and enters the virtual environment.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
HEADRACE_VENV=$(realpath -m "${HEADRACE_VENV:-$root/.venv}")
export HEADRACE_VENV PATH="$HEADRACE_VENV/bin:$PATH" PIP_DISABLE_PIP_VERSION_CHECK=1
# With relative paths in its keys, ccache serves every clone.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
# Without this it keeps nothing that uses a precompiled header.
export CCACHE_SLOPPINESS=pch_defines,time_macros
# Otherwise it reads all 80 MB of that header for each file.
export CCACHE_INODECACHE=1
cd "$root"

# Prints the comment at the top of the running script, and ends it.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "scripts/$(basename "$0")" >&2
  exit 2
}

# configure FOLDER OPTION...: runs `meson setup`, and shows its output only if it fails.
configure() {
  local output
  output=$(meson setup --reconfigure "$@" 2>&1) || { echo "$output" >&2; return 1; }
}

# The build with ASan and UBSan, which the tests and the fuzzers share.
configure_address() {
  local flags=(-O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link -fno-sanitize-recover=all)
  # For the precompiled header: see tidy_database.py, and ccache's manual.
  flags+=(-D__is_signed=__is_a_signed -Xclang -fno-pch-timestamp)
  # clang's precompiled header names its clone, so ccache must not hand it to another.
  unset CCACHE_NOHASHDIR
  CXX="ccache clang++-19" configure build-address -Dpython=false -Dtests=true -Dfuzz=true \
    -Dbuildtype=plain -Db_ndebug=false -Db_sanitize=address,undefined -Db_lundef=false \
    -Dcpp_args="${flags[*]}"
}

results=()
failures=0

# step NAME COMMAND...: runs one check, and goes on whether or not it passes.
step() {
  local name=$1 start=$SECONDS verdict=passed
  shift
  echo "== $name"
  "$@" || { verdict=FAILED; failures=$((failures + 1)); }
  results+=("$(printf '%-22s %s %5d s' "$name" "$verdict" $((SECONDS - start)))")
}

beside_names=()
beside_logs=()
beside_pids=()

# beside NICENESS NAME COMMAND...: starts a step that takes the processor time that others leave.
beside() {
  local log
  log=$(mktemp)
  (renice -n "$1" $BASHPID >/dev/null && "${@:3}") >"$log" 2>&1 &
  beside_names+=("$2") beside_logs+=("$log") beside_pids+=($!)
}

# Waits for those steps. The time of each in the summary is the wait alone.
finish_beside() {
  local i
  for i in "${!beside_pids[@]}"; do
    step "${beside_names[i]}" wait "${beside_pids[i]}"
    cat "${beside_logs[i]}"
    rm "${beside_logs[i]}"
  done
}

# Lists the steps, and ends the script with their verdict.
summarize() {
  printf '\n== summary\n'
  printf '%s\n' "${results[@]}"
  if ((failures > 0)); then
    echo "$failures of ${#results[@]} steps failed."
    exit 1
  fi
  echo "All ${#results[@]} steps passed."
  exit 0
}
