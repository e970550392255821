# shellcheck shell=sh
# Prints the stacks of a run's processes in py-spy's layout; a line that begins with "!" is a note.
# Given: the function service_pids.
from_proc() { # PID
    echo 'Thread (from /proc)'
    { sed -n 's/^State:[[:space:]]*/    state /p' "/proc/$1/status"; } 2>/dev/null
    frames=$(sed 's/^[^ ]* \([^+]*\).*/    \1 (kernel)/' "/proc/$1/stack" 2>/dev/null)
    waits_in=$(cat "/proc/$1/wchan" 2>/dev/null)
    if [ -n "$frames" ]; then
        printf '%s\n' "$frames"
    elif [ "${waits_in:-0}" != 0 ]; then
        printf '    %s (kernel)\n' "$waits_in"
    fi
}

find_py_spy() { # PID; it is often installed only in the server's own environment
    command -v py-spy && return
    program=$(tr '\0' '\n' <"/proc/$1/cmdline" 2>/dev/null | head -n 1)
    # Only root's or our own: another user's file must not run with our rights.
    for candidate in "${program%/*}/py-spy" "$HOME/.local/bin/py-spy"; do
        case $candidate in /*) ;; *) continue ;; esac
        find "$candidate" -prune -type f \( -user 0 -o -user "$(id -u)" \) 2>/dev/null | grep . && return
    done
    return 1
}

spy='' limit=''
! command -v timeout >/dev/null || limit='timeout 10'
pids=$(service_pids)
[ "$(echo "$pids" | wc -l)" -le 64 ] || echo '!only its first 64 processes are shown'
pids=$(echo "$pids" | head -n 64)
[ -n "$pids" ] || echo '!it has no processes'
for pid in $pids; do
    spy=$(find_py_spy "$pid") && break
done
[ -n "$spy" ] || [ -z "$pids" ] ||
    echo '!no py-spy, so this is what /proc offers; install it there with: pip install py-spy'
for pid in $pids; do
    title=$(tr '\0\n' '  ' <"/proc/$pid/cmdline" 2>/dev/null) || continue
    printf 'Process %s: %s\n' "$pid" "$title"
    # Without --nonblocking, py-spy would pause the process.
    if [ -n "$spy" ] && dump=$($limit "$spy" dump --nonblocking --pid "$pid" 2>&1); then
        printf '%s\n' "$dump" | sed -n '/^Thread /,$p'
        continue
    fi
    case ${dump:-} in *[Pp]ermission*) echo '!py-spy may not read its processes; try --sudo' ;; esac
    from_proc "$pid"
done
