# shellcheck shell=bash
_ccam_lane() {
  # shellcheck disable=SC2207 # The names hold no blanks or wildcards, and bash 3.2 has no mapfile.
  COMPREPLY=($(_ccam_lane_names "$2"))
}
complete -F _ccam_lane lane

# Bash has no hook for a change of folder, and `cd lane && pytest` shows no prompt in between. Another tool's `cd` is
# kept, and called first. One that is defined later, as by mise or rvm, calls the functions in `chpwd_functions`.
_ccam_wrap() {
  local name former
  for name in cd pushd popd; do
    former=$(declare -f "$name") || former="$name() { builtin $name \"\$@\"; }"
    if [[ $former != *_ccam_follow* ]]; then
      eval "function _ccam_former_$former"
      eval "function $name { _ccam_former_$name \"\$@\" || return; _ccam_follow; }"
    fi
  done
  [[ ${chpwd_functions[*]-} == *_ccam_follow* ]] || chpwd_functions+=(_ccam_follow)
}
_ccam_wrap
if [[ ${PROMPT_COMMAND[*]-} != *_ccam_follow* ]]; then
  # shellcheck disable=SC2178,SC2128 # Where it is an array, this is its first command.
  PROMPT_COMMAND=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}_ccam_follow
fi
_ccam_follow
