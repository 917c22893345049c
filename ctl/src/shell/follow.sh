# shellcheck shell=bash
# Gives the shell the variables of the lane that it stands in, and its own back when it leaves. It starts a program only
# on entering a lane, or when the daemon says that the variables may have changed. It keeps the last command's status.
_ccam_follow() {
  local code=$? root=${LANES_ROOT:-${HOME-}/ccam-lanes} folder=$PWD stamp='' found='' line adopted
  adopted=()
  [[ $root == \~/* ]] && root=$HOME${root#\~}
  if [[ -r $root/.state/shells ]]; then
    {
      read -r stamp
      while IFS= read -r line; do adopted+=("$line"); done
    } <"$root/.state/shells"
  fi
  while [[ -z $found && -d $folder ]]; do
    [[ $folder/.. -ef $root && -e $folder/.git ]] && found=$folder
    for line in ${adopted[@]+"${adopted[@]}"}; do
      [[ $folder -ef $line ]] && found=$folder
    done
    [[ $folder -ef $folder/.. ]] && break
    folder=$folder/..
  done

  local is_inside_already=''
  if [[ -n $found && $found -ef ${_ccam_lane_dir-} ]]; then
    [[ ${_ccam_state-} == "$stamp ${DIRENV_DIFF-} ${__MISE_DIFF-}" ]] && return "$code"
    is_inside_already=yes
  fi
  eval "${_ccam_restore-}"
  if [[ -n $found || -n ${_ccam_lane_dir-} ]]; then
    # These go first, since what they set may be an address that the lane must move, or one of the lane just left.
    for line in _direnv_hook _mise_hook; do
      if typeset -f "$line" >/dev/null; then "$line" || true; fi
    done
  fi
  _ccam_restore='' _ccam_lane_dir=$found
  if [[ -n $found ]]; then
    # The warnings are shown once, on entering.
    if [[ -n $is_inside_already ]]; then _ccam_take_variables 2>/dev/null; else _ccam_take_variables; fi
    _ccam_state="$stamp ${DIRENV_DIFF-} ${__MISE_DIFF-}"
  fi
  return "$code"
}

# `exec` saves a second fork. In zsh it would run our function of that name, unless `command` follows.
_ccam_take_variables() {
  eval "$(exec ${ZSH_VERSION:+command} ccamctl env --shell bash)"
}
