# shellcheck shell=sh disable=SC2154
# Makes one HTTP request from the host. Prints its status, "refused", "timeout", or "!" and why
# it cannot ask. Given: url, body, seconds, key, key_name, and the function service_pids.
# For a port that a container does not publish, also container_pid, container_address and gateway.
# The key travels on stdin or in the environment, never on a command line.
if [ -z "$key" ] && [ -n "$key_name" ]; then
    key=$(printenv "$key_name")
    for pid in $(service_pids | head -n 4); do
        [ -n "$key" ] ||
            key=$({ tr '\0' '\n' <"/proc/$pid/environ"; } 2>/dev/null | sed -n "s/^$key_name=//p")
    done
fi

# Root asks from within the container's network. Others can use its address, but only where this
# host is its gateway: the same address of a rootless container would be some other machine's.
enter='' refused=refused
if [ "${container_pid:-0}" != 0 ]; then
    unpublished="!the container does not publish its port; publish it, or watch with sudo"
    if nsenter -t "$container_pid" -n true 2>/dev/null; then
        enter="nsenter -t $container_pid -n"
    elif [ -n "$gateway" ] && grep -A 1 -F -w -e "$gateway" /proc/net/fib_trie | grep -q LOCAL; then
        place=${url#http://}
        authority=${place%%/*}
        url=http://$container_address:${authority##*:}/${place#*/}
        refused=$unpublished # It may listen on its own loopback alone.
    else
        echo "$unpublished"
        exit
    fi
fi

with_curl() {
    set -- -q -s -g -o /dev/null -w '%{http_code}' --noproxy '*' -m "$seconds" -K -
    [ -z "$body" ] || set -- "$@" -H 'Content-Type: application/json' -d "$body"
    code=$({ [ -z "$key" ] || printf 'header = "Authorization: Bearer %s"\n' \
        "$(printf %s "$key" | sed 's/["\\]/\\&/g')"; } | $enter curl "$@" "$url")
    case $? in
    0) echo "$code" ;;
    28) echo timeout ;;
    *) echo "$refused" ;;
    esac
}

with_python() {
    COLDWATCH_KEY=$key $enter python3 -I - "$url" "$body" "$seconds" "$refused" <<'PYTHON'
import os, socket, sys, urllib.error, urllib.request
url, body, seconds, refused = sys.argv[1:]
headers = {"Content-Type": "application/json"}
if os.environ["COLDWATCH_KEY"]:
    headers["Authorization"] = "Bearer " + os.environ["COLDWATCH_KEY"]
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
try:
    request = urllib.request.Request(url, body.encode() or None, headers)
    print(direct.open(request, timeout=int(seconds)).status)
except urllib.error.HTTPError as error:
    print(error.code)
except Exception as error:
    print("timeout" if isinstance(getattr(error, "reason", error), socket.timeout) else refused)
PYTHON
}

with_wget() {
    set -- -S -O /dev/null -T "$seconds"
    [ -z "$body" ] || set -- "$@" --header 'Content-Type: application/json' --post-data "$body"
    case $(wget --help 2>&1) in *--tries*) set -- "$@" --tries 1 ;; esac
    said=$(http_proxy='' LC_ALL=C $enter wget "$@" "$url" 2>&1)
    case $said in
    *HTTP/1*) printf '%s\n' "$said" | sed -n 's|.*HTTP/1[^ ]* \([0-9]*\).*|\1|p' | head -n 1 ;;
    *'timed out'*) echo timeout ;;
    *) echo "$refused" ;;
    esac
}

if command -v curl >/dev/null; then
    with_curl
elif command -v python3 >/dev/null; then
    with_python
elif [ -z "$key" ] && command -v wget >/dev/null; then
    with_wget
else
    echo '!the host has nothing to make a request with; install curl there'
fi
