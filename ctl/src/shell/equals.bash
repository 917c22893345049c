# shellcheck shell=bash
# Bash splits `--force=locked` into three words, and replaces only the last.
_ccam_complete() {
  local joined=() word last=-1 current=$2
  for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    if ((last >= 0)) && [[ ${joined[last]} == --*= || ${joined[last]}$word == --?*= && $word == = ]]; then
      joined[last]+=$word
    else
      joined[++last]=$word
    fi
  done
  [[ ${joined[last]} == --*=* ]] && current=${joined[last]}
  local COMP_WORDS=("${joined[@]}") COMP_CWORD=$last
  _clap_complete_ccamctl "$1" "$current"
  if [[ $current != "$2" ]]; then
    COMPREPLY=("${COMPREPLY[@]#--*=}")
  fi
}
complete -o nospace -o bashdefault -F _ccam_complete ccamctl
