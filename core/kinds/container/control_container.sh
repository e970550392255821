# shellcheck shell=sh disable=SC2154
# Starts, stops or restarts a container. Given: verb, source, tool.
"$tool" "$verb" -- "$source" >/dev/null
