# shellcheck shell=sh disable=SC2154
# doctor's checks of log files; see host_check.sh.
examine_log() (
    IFS=''
    for path; do
        case $path in [~]/*) path=$HOME/${path#??} ;; esac
        exists=''
        for file in "$path" $path; do
            [ ! -e "$file" ] || exists=yes
            [ -r "$file" ] || continue
            say service ok "$path"
            continue 2
        done
        if [ "$exists" ]; then
            say service failed "$login may not read $path" "make it readable, log in as its owner, or use --sudo"
        else
            say service note "$path does not exist yet, or its folder is closed to $login" \
                "check the path; the file is followed once it appears"
        fi
    done
)
