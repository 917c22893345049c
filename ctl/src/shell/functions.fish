function ccamctl
    set -l words (string match --invert -- --json $argv '')
    if not contains -- "$words[1]" add undo reset remove merge dash
        command ccamctl $argv
        return
    end
    set -lx CCAM_CD_FILE (mktemp); or return
    if test "$argv" = dash
        # Written out, since `jobs` shows this line.
        command ccamctl dash
    else
        command ccamctl $argv
    end
    set -l code $status
    set -l destination (string collect <$CCAM_CD_FILE)
    command rm -f -- $CCAM_CD_FILE
    if test -n "$destination"
        cd $destination; or return
    end
    _ccam_follow
    return $code
end

function lane --description 'Go to a lane, or list them'
    if test (count $argv) -eq 0
        command ccamctl list
        return
    else if test "$argv[1]" = -
        set argv --source
    else if string match --quiet -- '-*' $argv[1]
        echo "usage: lane [NAME | -]    goes to that lane or to this one's source, or lists them" >&2
        return 2
    end
    set -l destination (command ccamctl path $argv); and cd $destination; or return
end

complete --command lane --no-files --arguments \
    '(CCAM_COMPLETE=fish command ccamctl -- ccamctl path (commandline --current-token) | string match --invert -- "-*")'
