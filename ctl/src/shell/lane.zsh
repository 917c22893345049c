(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
_ccam_lane() {
  compadd -- ${(f)"$(_ccam_lane_names "$PREFIX")"}
}
compdef _ccam_lane lane
