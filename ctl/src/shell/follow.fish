# Gives the shell the variables of the lane that it stands in, and its own back when it leaves. It starts a program only
# on entering a lane, or when the daemon says that the variables may have changed.
function _ccam_follow --on-variable PWD --on-event fish_prompt --on-event fish_preexec
    set -l root $HOME/ccam-lanes
    test -n "$LANES_ROOT"; and set root (string replace --regex -- '^~/' "$HOME/" $LANES_ROOT)
    set -l lines
    if test -r $root/.state/shells
        while read -l line
            set -a lines $line
        end <$root/.state/shells
    end
    set root (path resolve -- $root)
    set -l folder (path resolve -- $PWD)
    set -l found
    while test -z "$found" -a -d "$folder" -a "$folder" != /
        set -l parent (path dirname -- $folder)
        if test "$parent" = "$root" -a -e "$folder/.git"; or contains -- $folder $lines[2..]
            set found $folder
        end
        set folder $parent
    end

    set -l is_inside_already
    if test -n "$found" -a "$found" = "$_ccam_lane_dir"
        test "$_ccam_state" = "$lines[1] $DIRENV_DIFF $__MISE_DIFF"; and return
        set is_inside_already yes
    end
    test -n "$_ccam_restore"; and eval $_ccam_restore
    set -g _ccam_restore
    test -n "$found$_ccam_lane_dir"; or return 0
    set -g _ccam_lane_dir $found
    # These go first, since what they set may be an address that the lane must move, or one of the lane just left.
    functions -q __direnv_export_eval; and direnv export fish | source
    functions -q __mise_env_eval; and mise hook-env -s fish | source
    test -n "$found"; or return 0
    # The warnings are shown once, on entering.
    if test -n "$is_inside_already"
        command ccamctl env --shell fish 2>/dev/null | source
    else
        command ccamctl env --shell fish | source
    end
    set -g _ccam_state "$lines[1] $DIRENV_DIFF $__MISE_DIFF"
end
_ccam_follow
