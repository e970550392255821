# shellcheck shell=sh disable=SC2154,SC2086,SC2034
# The one long-lived shell. It runs each line of its input, and writes frames (see channel.h) to
# descriptor 3. It ends, with all that it started, at the end of its input or of its lease.

leave() {
    trap '' TERM HUP PIPE
    kill -TERM 0
    sleep 0.2 || sleep 1
    kill -KILL 0
}

# Never writes, so a full pipe cannot stall it. Each tick renews the lease of 15 to 20 seconds.
guard_lease() {
    trap 'missed=0' USR1
    missed=0
    while [ $((missed += 1)) -le 3 ]; do sleep 5; done
    leave
}

# Runs a command in the background. Its output is sent when it ends or fills a frame.
job() { # ID COMMAND...
    run_job "$@" | awk -v id="$1" -v batch=0 "$frame_awk" >&3 &
}

# The same, but output is sent at every BATCH lines. GUARD is as for channel_stream.
stream() { # BATCH GUARD ID COMMAND...
    batch=$1 guard=$2
    shift 2
    run_job "$@" | awk $unbuffered -v id="$1" -v batch="$batch" -v guard="$guard" "$frame_awk" >&3 &
}

run_job() {
    id=$1
    shift
    "$@" 2>&1
    printf '%s=%s\n' "$id" $? >&3
}

# Within a job: runs a program, and tells the client which process to `stop`.
stoppable() {
    "$@" &
    printf '%s@%s\n' "$id" $! >&3
    wait $! 2>/dev/null
}

# The number may have been given to another process meanwhile: only our own group is touched.
stop() { # PID
    read -r stat <"/proc/$1/stat" || return
    set -- "$1" ${stat##*) }
    [ "$4" != "$group" ] || kill "$1"
}

serve() {
    unset COLDWATCH
    exec 3>&1 >/dev/null 2>&1
    trap '' USR1
    guard_lease 3>&- &
    lease=$!
    trap leave HUP PIPE TERM

    # mawk alone waits for a full buffer of input.
    case $(awk -W version </dev/null 2>&1) in
    mawk*) unbuffered='-W interactive' ;;
    *) unbuffered= ;;
    esac
    read -r stat </proc/$$/stat
    set -- ${stat##*) }
    group=$3
    greet "${20}"
    while IFS= read -r request; do eval "$request"; done
    leave
}
