# shellcheck shell=bash
_ccam_lane() {
  # shellcheck disable=SC2207 # The names hold no blanks or wildcards, and bash 3.2 has no mapfile.
  COMPREPLY=($(_ccam_lane_names "$2"))
}
complete -F _ccam_lane lane
