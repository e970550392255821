# shellcheck shell=sh disable=SC2154
# Starts, stops or restarts a service that is a log file and a process.
# Given: verb, source, start, stop, and the function service_pids. `doubt` says why its process is
# not surely its own.
fail() {
    printf '%s\n' "$@"
    exit 1
}

nap() { sleep 0.2 2>/dev/null || sleep 1; }

# Sets `ticks` to when the process started. Fails if it is gone or a zombie.
read_start() { # PID
    { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return
    # shellcheck disable=SC2086
    set -- ${stat##*') '}
    ticks=${20}
    [ "$1" != Z ]
}

# Sets `processes` to a PID:START_TICKS for each, since a pid alone may pass to another process.
note_processes() { # PID...
    processes=''
    for pid; do
        ! read_start "$pid" || processes="$processes $pid:$ticks"
    done
}

is_alive() { # PID:START_TICKS
    read_start "${1%:*}" && [ "$ticks" = "${1#*:}" ]
}

signal_all() { # SIGNAL
    for process in $processes; do
        ! is_alive "$process" || kill "-$1" "${process%:*}"
    done 2>&1
}

all_end_within() { # NAPS
    naps=$1
    for process in $processes; do
        while is_alive "$process"; do
            [ $((naps -= 1)) -ge 0 ] || return 1
            nap
        done
    done
}

# The command travels on stdin: on a command line it would show its secrets and match `process`.
# shellcheck disable=SC2016
obey='command=$(cat); exec </dev/null; eval "$command"'

stop_service() {
    # shellcheck disable=SC2046
    note_processes $(service_pids)
    # It runs even if no process is seen: the server may be out of sight, or need clearing up.
    if [ -n "$stop" ]; then
        # Most stop commands fail when nothing runs, which is no reason to give up a restart.
        said=$(printf '%s\n' "$stop" | sh -c "$obey" 2>&1) ||
            [ -z "$processes" ] || all_end_within 5 || fail "the stop command failed: $said"
        all_end_within 300 || fail "its processes still run a minute after the stop command"
        return
    fi
    [ -n "$processes" ] || return 0
    [ -z "$doubt" ] || fail "nothing was signalled: $doubt"
    said=$(signal_all TERM)
    case $said in *ermitted*) fail "$said" ;; esac
    all_end_within 150 && return
    signal_all KILL >/dev/null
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
    # writers.awk knows the processes of this start by their session and this mark.
    # shellcheck disable=SC2016
    printf '%s\n' "$start" | COLDWATCH_START=$source \
        $detach sh -c 'COLDWATCH_START="$$ $COLDWATCH_START"; '"$obey" >>"$log" 2>&1 &
    note_processes $!
    all_end_within 7 || return 0
    wait $!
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
