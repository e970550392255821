# shellcheck shell=sh disable=SC2154
# Starts, stops or restarts a container. Given: verb, source, tool, transient.

# Podman's restart races with its own removal of the container, and sometimes loses it.
if [ "$tool $verb" = "podman restart" ] && [ -n "$transient" ]; then
    echo "it was run with --rm, so Podman may remove it in a restart; stop it and run it anew" >&2
    exit 1
fi
"$tool" "$verb" -- "$source" >/dev/null
