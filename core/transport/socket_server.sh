#!/bin/sh
# Runs on this machine, as `sh -c SCRIPT SOCKET PROGRAM ARGUMENT...`. An `ssh -N` or a `kubectl
# proxy` would outlive a coldwatch that is killed; this ends it, and removes its socket, when our
# stdin closes.
exec 3<&0
{
    read -r _ <&3
    rm -f "$0"
    rmdir "${0%/*}"
    kill -s TERM 0
} >/dev/null 2>&1 &
exec "$@" </dev/null 3<&-
