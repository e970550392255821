# shellcheck shell=sh disable=SC2154,SC2086,SC2034
# The one long-lived shell. It runs each line of its input, and writes frames (see shell_mux.h) to
# descriptor 3. It ends, with all that it started, at the end of its input or of its lease.

# A process that is in the middle of a fork finishes that before it stops.
suspend_process() { # PID
    kill -STOP "$1"
    looks=0
    while [ $((looks += 1)) -le 100 ] && read -r stat <"/proc/$1/stat"; do
        case ${stat##*) } in [TtZ]*) break ;; esac
    done
}

# Ends the processes that have no children, among these and below them. Each is suspended while it
# is looked at, since a child that it started between the look and the signal would be orphaned.
end_leaves() { # PID...
    for pid; do
        is_ours "$pid" || continue
        suspend_process "$pid"
        children=''
        read -r children <"/proc/$pid/task/$pid/children"
        [ -n "$children" ] || kill "$pid"
        kill -CONT "$pid"
        end_leaves $children
    done
}

# Children go before their parents, which reap them: a container's PID 1 may reap no orphan.
# A script goes on to its next command when one is ended, so this takes many rounds.
leave() {
    trap '' TERM HUP PIPE
    rounds=0
    while [ $((rounds += 1)) -le 40 ]; do
        children=''
        read -r children <"/proc/$$/task/$$/children"
        [ -n "$children" ] || break
        end_leaves $children
        sleep 0.05 || sleep 1
    done
    end_group
}

end_group() {
    trap '' TERM
    kill -TERM 0
    sleep 0.2 || sleep 1
    kill -KILL 0
}

# Never writes, so a full pipe cannot stall it. Each tick renews the lease of 15 to 20 seconds.
guard_lease() {
    trap 'missed=0' USR1
    missed=0
    while [ $((missed += 1)) -le 3 ]; do sleep 5 || return; done
    kill -TERM $$
    trap : TERM
    sleep 2 && end_group
}

# Sets `framer` to the awk program that sends a command's output. A command whose lines repeat
# themselves has an encoder in the variable COMMAND_encoder, which makes them shorter.
framer() { # COMMAND
    eval "framer=\${$1_encoder:-}"
    [ -n "$framer" ] || framer='function encode(line) { return line }'
    framer=$framer$nl$frame_awk
}

# Runs a command in the background. Its output is sent when it ends or fills a frame.
job() { # ID COMMAND...
    framer "$2"
    run_job "$@" | awk -v id="$1" -v batch=0 -v chunk="$job_chunk" "$framer" >&3 &
}

# The same, but output is sent at every BATCH lines. GUARD is as for mux_stream.
stream() { # BATCH GUARD ID COMMAND...
    batch=$1 guard=$2
    shift 2
    framer "$2"
    variables="-v id=$1 -v batch=$batch -v guard=$guard -v chunk=$stream_chunk"
    if [ -z "$folds" ]; then
        run_job "$@" | awk $unbuffered $variables "$framer" >&3 &
    else
        run_job "$@" | stdbuf -oL sed 's/\x00/\r/g; G' | stdbuf -oL fold -b -w 4000 |
            awk $unbuffered -v folded=1 $variables "$framer" >&3 &
    fi
}

open_window() { # GRANTS JOB_CHUNK_BYTES STREAM_CHUNK_BYTES
    job_chunk=$2 stream_chunk=$3
    grant "$1"
}

# Lets jobs send COUNT more chunks of output. Each is a line in the pipe on descriptor 8.
grant() { # COUNT
    while [ "$1" -gt 0 ]; do
        echo >&8
        set -- $(($1 - 1))
    done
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
is_ours() { # PID
    read -r stat <"/proc/$1/stat" || return
    set -- ${stat##*) }
    [ "$3" = "$group" ]
}

stop() { # PID
    ! is_ours "$1" || kill "$1"
}

# Has the journal's follower send the routine lines that it holds, and says whether it may hold
# more. Its pipe may be full, so this is for a subshell.
signal_follower() { # PID ORDER 0|1
    trap '' PIPE
    ! is_ours "$1" || printf '\001%s %s\n' "$2" "$3" >"/proc/$1/fd/1"
}

# A shell makes a pipe only between two commands. This borrows one from a command that waits.
open_grants() {
    # shellcheck disable=SC2216
    : | sleep 60 &
    # shellcheck disable=SC3013
    until [ -p "/proc/$!/fd/0" ] && ! [ "/proc/$!/fd/0" -ef "/proc/$$/fd/0" ]; do
        kill -0 $! || exit
    done
    exec 8<>"/proc/$!/fd/0"
    kill $!
    wait
}

serve() {
    unset COLDWATCH
    # containerd ends the input of a command that has closed its stderr, so that is kept open.
    exec 3>&1 9>&2 >/dev/null 2>&1
    open_grants
    read -r stat </proc/$$/stat
    set -- ${stat##*) }
    group=$3
    trap '' USR1
    guard_lease 3>&- &
    lease=$!
    trap leave HUP PIPE TERM

    # mawk alone waits for a full buffer of input. Told not to, its releases from 20230808 to
    # 20241213 (Ubuntu 24.04's) stall at a NUL or a line of 4 KiB, so they are given neither.
    case $(awk -W version </dev/null 2>&1) in
    'mawk 1.3.4 202'[34]*) unbuffered='-W interactive' folds=1 ;;
    mawk*) unbuffered='-W interactive' folds='' ;;
    *) unbuffered='' folds='' ;;
    esac
    greet "${20}"
    while IFS= read -r request; do eval "$request"; done
    leave
}
