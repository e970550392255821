# shellcheck shell=sh disable=SC2154
# Docker and Podman, which take the same arguments for all of this.

# Prints "engine NAME" and the container's description, or what each engine says against it.
inspect_container() { # CONTAINER ENGINE...
    container=$1 status=127 refusals=''
    shift
    for engine; do
        have "$engine" || continue
        status=1
        said=$("$engine" inspect "$container" 2>&1)
        case $said in *'"State"'*)
            printf 'engine %s\n%s\n' "$engine" "$said"
            return 0
            ;;
        esac
        refusals="$refusals$said$nl"
    done
    printf %s "$refusals"
    return "$status"
}

# For a `docker run` without --name: the newest running container whose image COMMAND names.
inspect_image() { # COMMAND ENGINE
    found=$("$2" ps --format '{{.ID}} {{.Image}}' | while read -r container image; do
        image=${image%:latest}
        case "$1 " in *[/\ ]"${image##*/}"[:\ ]*) echo "$container" && break ;; esac
    done)
    [ -n "$found" ] && inspect_container "$found" "$2"
}

container_log() { # ENGINE CONTAINER OPTION...
    engine=$1 container=$2
    shift 2
    "$engine" logs --timestamps "$@" "$container" 2>&1
}

container_backlog() { # ENGINE CONTAINER SINCE TAIL
    container_log "$1" "$2" --since "$3" |
        awk -v head=1000 -v tail="$4" -v limit=$(($4 + 20000)) "$sift_awk" ||
        container_log "$1" "$2" --since "$3" --tail $(($4 + 3000)) | awk -v tail="$4" "$sift_awk"
}

container_follow() { # ENGINE CONTAINER SINCE
    stoppable "$1" logs --timestamps --follow --since "$3" "$2"
}

# In a flood: what has come since, less the routine.
container_skim() { # ENGINE CONTAINER SINCE WORDS UNTIL
    container_log "$1" "$2" --since "$3" --until "$5" | grep_words "$landmarks$4" | awk "$sift_awk"
}

container_page() { # TEXT head|tail COUNT ENGINE CONTAINER OPTION...
    text=$1 end=$2 count=$3
    shift 3
    container_log "$@" | grep -a -i -F -e "$text" | "$end" -n "$count"
}

container_before() { # ENGINE CONTAINER UNTIL COUNT
    container_log "$1" "$2" --until "$3" --tail 3000 | tail -n "$4"
}
