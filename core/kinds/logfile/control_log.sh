# shellcheck shell=sh disable=SC2154
# Starts, stops or restarts a service that is a log file and a process.
# Given: verb, source, start, stop, and the function service_pids.
fail() {
    printf '%s\n' "$@"
    exit 1
}

nap() { sleep 0.2 2>/dev/null || sleep 1; }

is_alive() { # PID; a zombie is not
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
    case ${stat##*') '} in Z*) return 1 ;; esac
}

all_end_within() { # NAPS
    naps=$1
    for pid in $pids; do
        while is_alive "$pid"; do
            [ $((naps -= 1)) -ge 0 ] || return 1
            nap
        done
    done
}

# The command travels on stdin: on a command line it would show its secrets and match `process`.
# shellcheck disable=SC2016
obey='command=$(cat); exec </dev/null; eval "$command"'

# shellcheck disable=SC2086
stop_service() {
    pids=$(service_pids)
    if [ -n "$stop" ]; then
        # Most stop commands fail when nothing runs, which is no reason to give up a restart.
        said=$(printf '%s\n' "$stop" | sh -c "$obey" 2>&1) ||
            [ -z "$pids" ] || all_end_within 5 || fail "the stop command failed: $said"
        all_end_within 300 || fail "its processes still run a minute after the stop command"
        return
    fi
    [ -n "$pids" ] || return 0
    said=$(kill -TERM $pids 2>&1)
    case $said in *ermitted*) fail "$said" ;; esac
    all_end_within 150 && return
    pids=$(for pid in $pids; do ! is_alive "$pid" || echo "$pid"; done)
    kill -KILL $pids 2>/dev/null
    all_end_within 50 || fail "its processes survive SIGKILL; look for a hung GPU or mount"
}

# A glob names a log for each experiment, so a new start gets a new file that matches it.
choose_log() {
    log=$source
    case $log in '~'/*) log=$HOME/${log#??} ;; esac
    [ ! -e "$log" ] || return 0
    case $log in
    *\**/* | *\?* | *\[*)
        # shellcheck disable=SC2012,SC2086
        log=$(IFS='' && ls -td -- $log 2>/dev/null | head -n 1)
        log=${log:-/dev/null}
        ;;
    *\**) log=${log%%\**}$(date +%Y%m%d-%H%M%S)$(printf %s "${log#*\*}" | tr -d '*') ;;
    esac
}

start_service() {
    choose_log
    said=$(true 2>&1 >>"$log") || fail "cannot write to its log: $said"
    size=$(wc -c <"$log")
    detach='nohup'
    ! command -v setsid >/dev/null || detach='setsid'
    printf '%s\n' "$start" | $detach sh -c "$obey" >>"$log" 2>&1 &
    pids=$!
    all_end_within 7 || return 0
    wait "$pids"
    status=$?
    [ "$(wc -c <"$log")" -ge "$size" ] || size=0
    echo "the start command exited at once with status $status:"
    tail -c +$((size + 1)) "$log" | tail -n 8
    # With 0 it may well have put the server in the background.
    return "$status"
}

if [ "$verb" = start ] && [ -n "$(service_pids)" ]; then fail "it runs already"; fi
[ "$verb" = start ] || stop_service
[ "$verb" = stop ] || start_service
