# shellcheck shell=sh disable=SC2016,SC2086
# Runs the agent, which is in $COLDWATCH, as the leader of a process group: behind sudo or a wrapper
# this shell is not one. The braces make the shell read all of this before stdin changes hands.
{
    if ! read -r stat </proc/$$/stat; then
        echo "this host has no Linux /proc" >&2
        exit 1
    fi
    if ! command -v awk >/dev/null; then
        echo "this host has no awk: install mawk, gawk or busybox" >&2
        exit 1
    fi
    export COLDWATCH
    set -- ${stat##*) }
    if [ "$3" != $$ ] && command -v setsid >/dev/null; then
        exec setsid sh -c 'eval "$COLDWATCH"' coldwatch
    fi
    exec sh -c 'eval "$COLDWATCH"' coldwatch
}
