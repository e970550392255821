# shellcheck shell=sh disable=SC2154
# Starts, stops or restarts a systemd unit. Given: verb, source, kind.
manage() {
    if [ "$kind" = user_unit ]; then set -- --user "$@"; fi
    systemctl --no-ask-password "$@" 2>&1
}

XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/run/user/$(id -u)}
export XDG_RUNTIME_DIR LC_ALL=C
if [ "$verb" != stop ]; then
    if [ "$(manage show -p NeedDaemonReload -- "$source")" = NeedDaemonReload=yes ]; then
        manage daemon-reload || exit
    fi
    # This clears a start limit. If we may not, the next command says so.
    manage reset-failed -- "$source" >/dev/null
fi
manage "$verb" --no-block -- "$source"
