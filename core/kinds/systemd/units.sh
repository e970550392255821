# shellcheck shell=sh
# systemd units. Prints what `systemctl show` does, and then when each of their files was edited.
show_units() { # system|user UNIT...
    scope=$1
    shift
    have systemctl || return 127
    shown=$(manager "$scope" show -p Id,LoadState,ActiveState,SubState,Result,InvocationID \
        -p MainPID,NRestarts,ExecMainCode,ExecMainStatus,NeedDaemonReload,ControlGroup,ExecStart \
        -p ExecMainStartTimestampMonotonic,ExecMainExitTimestampMonotonic,StandardOutput \
        -p StateChangeTimestampMonotonic,Environment,FragmentPath,DropInPaths -- "$@") || return
    printf '%s\n\n' "$shown"
    set -f --
    for word in $shown; do
        case $word in
        FragmentPath=/* | DropInPaths=/*) set -- "$@" "${word#*=}" ;;
        /*.d/*.conf) set -- "$@" "$word" ;;
        esac
    done
    [ $# = 0 ] || stat -L -c 'Edited=%Y %n' "$@" 2>/dev/null
    return 0
}

# `systemctl show` says that output goes to a file, but not to which.
unit_output() { # system|user UNIT
    manager "$1" cat -- "$2" 2>/dev/null |
        awk 'sub(/^StandardOutput *= *(append|file|truncate):/, "") { print "output", $0 }'
}
