# shellcheck shell=sh disable=SC2154
# Docker and Podman, which take the same arguments for all of this.

# Prints "engine NAME" and the container's description, or what each engine says against it.
# KNOWN_END is the time, to the second, of an end that the caller has already been told about.
inspect_container() { # CONTAINER KNOWN_END ENGINE...
    container=$1 known_end=$2 status=127 refusals=''
    shift 2
    for engine; do
        have "$engine" || continue
        status=1
        said=$("$engine" inspect "$container" 2>&1)
        case $said in *'"State"'*)
            case $said in *'"OciVersion"'*) ! have podman || engine=podman ;; esac # An alias.
            printf 'engine %s\n%s\n' "$engine" "$said"
            case $engine$said in
            podman* | *'"Running": true'* | *'"ExitCode": 0,'* | *"FinishedAt\": \"$known_end"*) ;;
            *) docker_last_stop "$container" ;;
            esac
            return 0
            ;;
        esac
        refusals="$refusals$said$nl"
    done
    printf %s "$refusals"
    return "$status"
}

# Docker's state does not say that a stop was asked for, but its recent events do. Its own SIGKILL
# is noted before the end. The stop follows by a moment, so they are read up to the next second.
docker_last_stop() { # CONTAINER
    docker events --since 1 --until=-1s --filter "container=$1" --filter event=stop \
        --filter event=kill --format '{{.Action}}{{index .Actor.Attributes "signal"}} {{.Actor.ID}} {{.TimeNano}}' \
        2>/dev/null | sed 's/^kill9 /stop /' | sort -r
}

# For a `docker run` without --name: the newest running container whose image COMMAND names.
inspect_image() { # COMMAND KNOWN_END ENGINE
    found=$("$3" ps --format '{{.ID}} {{.Image}}' | while read -r container image; do
        image=${image%:latest}
        case "$1 " in *[/\ ]"${image##*/}"[:\ ]*) echo "$container" && break ;; esac
    done)
    [ -n "$found" ] && inspect_container "$found" "$2" "$3"
}

container_log() { # ENGINE CONTAINER OPTION...
    engine=$1 container=$2
    shift 2
    "$engine" logs --timestamps "$@" "$container" 2>&1
}

tail_reaches() { # CONTAINER TIME LINES
    container_log docker "$1" --tail "$3" | head -n 1 | awk -v time="$2" '{ exit $1 "" >= time }'
}

# Prints a value for --tail that holds every line from TIME on, and 20,000 more. Without --tail
# Docker decodes the log from its first byte whatever --since says, and it cuts the tail before it
# applies --until. Podman gets no limit: with one, its follower can miss lines as it starts.
tail_from() { # ENGINE CONTAINER TIME
    if [ "$1" != docker ]; then
        echo -1
        return
    fi
    short=0 long=2000
    until tail_reaches "$2" "$3" "$long"; do
        if [ "$long" -gt 200000000 ] || { [ "$short" = 0 ] &&
            [ "$(container_log docker "$2" --until "$3" | head -n 50000 | wc -l)" -lt 50000 ]; }; then
            echo -1 # So little comes before TIME that the log's start is the nearer end.
            return
        fi
        short=$long long=$((long * 8))
    done
    while [ $((long - short)) -gt 200000 ]; do
        middle=$(((short + long) / 2))
        if tail_reaches "$2" "$3" "$middle"; then long=$middle; else short=$middle; fi
    done
    echo $((long + 20000))
}

container_since() { # ENGINE CONTAINER SINCE OPTION...
    engine=$1 container=$2 since=$3
    shift 3
    container_log "$engine" "$container" --since "$since" "$@" \
        --tail "$(tail_from "$engine" "$container" "$since")"
}

container_backlog() { # ENGINE CONTAINER SINCE TAIL
    container_since "$1" "$2" "$3" |
        awk -v head=1000 -v tail="$4" -v limit=$(($4 + 20000)) "$sift_awk" ||
        container_log "$1" "$2" --since "$3" --tail $(($4 + 3000)) | awk -v tail="$4" "$sift_awk"
}

container_follow() { # ENGINE CONTAINER SINCE
    stoppable "$1" logs --timestamps --follow --since "$3" --tail "$(tail_from "$@")" "$2"
}

container_rest() { # ENGINE CONTAINER SINCE
    stoppable "$1" logs --timestamps --since "$3" "$2"
}

# In a flood: what has come since, less the routine.
container_skim() { # ENGINE CONTAINER SINCE WORDS UNTIL
    container_since "$1" "$2" "$3" --until "$5" | grep_words "$landmarks$4" | awk "$sift_awk"
}

# A page of older lines lies just before UNTIL, or at the log's end. A search reads the whole run.
container_page() { # TEXT head|tail COUNT ENGINE CONTAINER --since SINCE [--until UNTIL]
    text=$1 end=$2 count=$3
    shift 3
    from=$4
    [ "$end$text" != tail ] || from=${6:-9999}
    container_log "$@" --tail "$(tail_from "$1" "$2" "$from")" | grep -a -i -F -e "$text" |
        "$end" -n "$count"
}

container_before() { # ENGINE CONTAINER UNTIL COUNT
    container_log "$1" "$2" --until "$3" --tail "$(tail_from "$@")" | tail -n "$4"
}

# A first `podman ps` creates its storage, and without root it leaves a process behind.
podman_is_used() {
    if [ "$(id -u)" = 0 ]; then
        [ -d /run/libpod ] || [ -d /var/lib/containers/storage/overlay-containers ]
    else
        [ -f "${XDG_RUNTIME_DIR:-/run/user/$login}/libpod/tmp/pause.pid" ]
    fi
}

discover_container() {
    format='container {{.ID}} {{.Names}} {{.Image}} {{.Command}}'
    ! have docker || briefly docker ps -a --no-trunc --format "$format"
    ! have podman || ! podman_is_used || briefly podman ps -a --no-trunc --format "$format"
}
