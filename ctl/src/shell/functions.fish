function ccamctl
    if not contains -- "$argv[1]" add undo remove dash
        command ccamctl $argv
        return
    end
    set -l note (mktemp); or return
    CCAM_CD_FILE=$note command ccamctl $argv
    set -l code $status
    set -l destination (string collect <$note)
    command rm -f -- $note
    if test -n "$destination"
        cd $destination; or return
    end
    return $code
end

function lane --description 'Go to a lane, or list them' --wraps 'ccamctl path'
    if test (count $argv) -eq 0
        command ccamctl list
        return
    end
    set -l destination (command ccamctl path $argv); and cd $destination
end
