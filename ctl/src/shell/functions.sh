# shellcheck shell=bash
ccamctl() {
  local verb=${1-}
  [[ $verb == --json ]] && verb=${2-}
  case $verb in
    add | undo | reset | remove | merge | dash) ;;
    *)
      command ccamctl "$@"
      return
      ;;
  esac
  local destination code=0
  local -x CCAM_CD_FILE
  CCAM_CD_FILE=$(mktemp) || return
  if [[ $* == dash ]]; then
    # Written out, since `jobs` shows this line.
    command ccamctl dash || code=$?
  else
    command ccamctl "$@" || code=$?
  fi
  destination=$(<"$CCAM_CD_FILE")
  command rm -f -- "$CCAM_CD_FILE"
  if [[ -n $destination ]]; then
    builtin cd -- "$destination" || return
  fi
  _ccam_follow
  return "$code"
}

# `lane NAME` goes to a lane, and `lane -` to its source; `lane` alone lists them.
lane() {
  local destination
  if (($# == 0)); then
    command ccamctl list
  elif [[ $1 == -?* ]]; then
    echo "usage: lane [NAME | -]    goes to that lane or to this one's source, or lists them" >&2
    return 2
  else
    [[ $1 == - ]] && set -- --source
    destination=$(command ccamctl path "$@") && builtin cd -- "$destination" || return
    _ccam_follow
  fi
}

_ccam_lane_names() {
  CCAM_COMPLETE=fish command ccamctl -- ccamctl path "$1" | cut -f1 | grep -v '^-'
}
