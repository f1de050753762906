# shellcheck shell=bash
# Sourced by scripts that run several checks, so that one failure does not hide the others.

failed_stages=()

# usage: stage NAME COMMAND...
# Bash ignores `set -e` inside a function that is called this way, so such a function must return its own status.
stage() {
  echo "== $1" >&2
  "${@:2}" || failed_stages+=("$1")
}

# The last command of such a script. It names the stages that failed, and fails if there are any.
finish_stages() {
  ((${#failed_stages[@]} > 0)) || return 0
  printf 'Failed: %s\n' "${failed_stages[@]}" >&2
  return 1
}
