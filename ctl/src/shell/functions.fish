function ccamctl
    set -l words (string match --invert -- --json $argv '')
    if not contains -- "$words[1]" add undo reset remove dash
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
    else if string match --quiet -- '-*' $argv[1]
        echo "usage: lane [NAME]    goes to that lane, or lists them" >&2
        return 2
    end
    set -l destination (command ccamctl path $argv); and cd $destination
end
