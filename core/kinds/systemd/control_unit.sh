# shellcheck shell=sh disable=SC2154
# Starts, stops or restarts a systemd unit. Given: verb, source, scope, transient.
manage() {
    manager "$scope" --no-ask-password "$@" 2>&1
}

export LC_ALL=C
# reset-failed would unload a transient unit.
if [ "$verb" != stop ] && [ -z "$transient" ]; then
    if [ "$(manage show -p NeedDaemonReload -- "$source")" = NeedDaemonReload=yes ]; then
        manage daemon-reload || exit
    fi
    # This clears a start limit. If we may not, the next command says so.
    manage reset-failed -- "$source" >/dev/null
fi
manage "$verb" --no-block -- "$source"
