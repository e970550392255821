# shellcheck shell=sh disable=SC2034
# What every script begins with. Each NAME.awk is in the variable NAME_awk.
export LC_ALL=C QUOTING_STYLE=literal SYSTEMD_COLORS=0 SYSTEMD_PAGER=cat
nl='
'

# A wrapper such as `pct exec` passes on sudo's variables, which then name a user of another host.
if [ -n "${SUDO_UID:-}" ] && [ "$(id -u -- "${SUDO_USER:-}" 2>/dev/null)" != "$SUDO_UID" ]; then
    SUDO_UID='' SUDO_GID='' SUDO_USER=''
fi

have() {
    command -v "$1" >/dev/null
}

# systemctl, for the system's manager or the login's own. Under sudo that is the invoking user's.
manager() { # system|user ARGUMENT...
    if [ "$1" = system ]; then
        shift
        systemctl "$@"
    elif shift && [ "${SUDO_UID:-0}" != 0 ] && [ "$(id -u)" = 0 ]; then
        XDG_RUNTIME_DIR=/run/user/$SUDO_UID setpriv --reuid "$SUDO_UID" --regid "$SUDO_GID" \
            --clear-groups systemctl --user "$@"
    else
        XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/run/user/$(id -u)} systemctl --user "$@"
    fi
}

# busybox's has no -b, and tries each word in turn.
has_fast_grep() {
    echo . | grep -b . >/dev/null 2>&1
}

# The words go through a pipe: bash would put a here-document in a file, and on a command line they
# would match someone's `pkill -f`.
grep_words() { # WORDS OPTION...
    { printf '%s\n' "$1" | { shift && grep -a -F "$@" -f /proc/self/fd/5 5<&0 <&4; }; } 4<&0
}
