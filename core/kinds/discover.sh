# shellcheck shell=sh disable=SC2154
# Prints what might be an inference server; the client decides. See candidates.h.

discover() { # KINDS ENGINES [SECONDS]: with the last, only what may have changed that lately
    for kind in $1; do "discover_$kind" "$2" "$3"; done
    scan "$3"
} 2>/dev/null

briefly() {
    if have timeout; then timeout 5 "$@"; else "$@"; fi
}
