# shellcheck shell=bash
ccamctl() {
  case ${1-} in
    add | undo | remove | dash) ;;
    *)
      command ccamctl "$@"
      return
      ;;
  esac
  local note destination code=0
  note=$(mktemp) || return
  CCAM_CD_FILE=$note command ccamctl "$@" || code=$?
  destination=$(<"$note")
  command rm -f -- "$note"
  if [[ -n $destination ]]; then
    builtin cd -- "$destination" || return
  fi
  return "$code"
}

# `lane NAME` goes to a lane; `lane` alone lists them.
lane() {
  local destination
  if (($# == 0)); then
    command ccamctl list
  else
    destination=$(command ccamctl path "$@") && builtin cd -- "$destination" || return
  fi
}

_ccam_lane_names() {
  CCAM_COMPLETE=fish command ccamctl -- ccamctl path "" | cut -f1 | grep -v '^-'
}
