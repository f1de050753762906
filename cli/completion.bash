# shellcheck shell=bash
# Completes weir's commands and flags, from its own --help. Anything else is completed as a file.

_weir() {
  local weir=${1/#\~/$HOME} typed=$2 choices
  if ((COMP_CWORD == 1)); then
    choices="$("$weir" --help | awk '/^  [a-z]/ { print $1 }') --help --version"
  elif [[ $typed == -* ]]; then
    choices=$("$weir" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE '^  (-h,)?--[a-z-]+' | grep -oE -- '--.*')
  else
    return
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$typed")
}

complete -o default -F _weir weir
