# shellcheck shell=sh disable=SC2154
# Prints what might be an inference server; the client decides. See candidates.h.

# With a SINCE_PID other than 0, only what may have changed in the last SECONDS.
discover() { # KINDS ENGINES SECONDS SINCE_PID
    lately=$3
    [ "$4" != 0 ] || lately=''
    for kind in $1; do "discover_$kind" "$2" "$lately"; done
    scan "$3" "$4"
} 2>/dev/null

briefly() {
    if have timeout; then timeout 5 "$@"; else "$@"; fi
}
