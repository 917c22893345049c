# shellcheck shell=bash
_ccam_lane() {
  # shellcheck disable=SC2207 # Slugs hold no blanks, and bash 3.2 has no mapfile.
  COMPREPLY=($(compgen -W "$(_ccam_lane_names "$2")" -- "$2"))
}
complete -F _ccam_lane lane
