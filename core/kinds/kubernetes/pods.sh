# shellcheck shell=sh
# Runs inside a pod's container.

# Prints the pid of the container's first process. That is 1, unless the pod shares its pids.
container_root() {
    own=$(cat /proc/self/cgroup)
    for pid in 1 $(cd /proc && printf '%s\n' [0-9]* | sort -n); do
        [ "$(cat "/proc/$pid/cgroup")" != "$own" ] || break
    done
    echo "$pid"
} 2>/dev/null
