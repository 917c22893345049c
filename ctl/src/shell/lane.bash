# shellcheck shell=bash
_ccam_lane() {
  # shellcheck disable=SC2207 # The names hold no blanks or wildcards, and bash 3.2 has no mapfile.
  COMPREPLY=($(_ccam_lane_names "$2"))
}
complete -F _ccam_lane lane

# Bash has no hook for a change of folder, and `cd lane && pytest` shows no prompt in between.
_ccam_wrap() {
  local name
  for name in cd pushd popd; do
    if ! declare -F "$name" >/dev/null; then
      eval "function $name { builtin $name \"\$@\" || return; _ccam_follow; }"
    fi
  done
}
_ccam_wrap
if [[ ${PROMPT_COMMAND[*]-} != *_ccam_follow* ]]; then
  # shellcheck disable=SC2178,SC2128 # Where it is an array, this is its first command.
  PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}_ccam_follow
fi
_ccam_follow
