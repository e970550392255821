# shellcheck shell=sh disable=SC2154
# Starts, stops or restarts a container with whichever tool has it. Given: verb, source.
complaint="neither docker nor podman is on the PATH"
for tool in docker podman; do
    command -v "$tool" >/dev/null || continue
    if complaint=$("$tool" container inspect -- "$source" 2>&1 >/dev/null); then
        { "$tool" "$verb" -- "$source" >/dev/null; } 2>&1
        exit
    fi
done
printf '%s\n' "$complaint"
exit 1
