(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i }
_ccam_lane() {
  compadd -- ${(f)"$(_ccam_lane_names "$PREFIX")"}
}
compdef _ccam_lane lane

autoload -Uz add-zsh-hook
# A hook that fails would keep zsh from running those after it.
_ccam_hook() { _ccam_follow || true }
add-zsh-hook chpwd _ccam_hook
add-zsh-hook precmd _ccam_hook
_ccam_hook
