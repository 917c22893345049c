# shellcheck shell=bash
ccamctl() {
  local verb=${1-}
  [[ $verb == --json ]] && verb=${2-}
  case $verb in
    add | undo | reset | remove | dash) ;;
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
  elif [[ $1 == -* ]]; then
    echo "usage: lane [NAME]    goes to that lane, or lists them" >&2
    return 2
  else
    destination=$(command ccamctl path "$@") && builtin cd -- "$destination" || return
  fi
}

_ccam_lane_names() {
  CCAM_COMPLETE=fish command ccamctl -- ccamctl path "" | cut -f1 | grep -v '^-'
}
