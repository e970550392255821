# shellcheck shell=sh disable=SC2154,SC2020
# Log files. They are opened by redirection, so that no path is on a command line for someone's
# `pgrep -f` to match. awk cannot carry a NUL, so that becomes a line end of the same size.

# Sets `file` to PATTERN if there is such a file, else to its newest match.
newest() { # PATTERN
    case $1 in \~/*) set -- "$HOME/${1#??}" ;; -*) set -- "./$1" ;; esac
    file=$1
    [ ! -e "$file" ] || return 0
    IFS=
    for match in $1; do
        # shellcheck disable=SC3013
        [ ! -f "$match" ] || { [ -e "$file" ] && [ "$file" -nt "$match" ]; } || file=$match
    done
    unset IFS
}

# Prints "name KEY VERDICT PATH" for each, and then
# "stat DEVICE:INODE SIZE BIRTH_SECONDS SECONDS DAY TIME ZONE PATH".
look() { # KEY:PATTERN...
    for wanted; do
        shift
        newest "${wanted#*:}"
        folder=${file%/*}
        while [ ! -e "$folder" ] && [ "$folder" != "${folder%/*}" ]; do folder=${folder%/*}; done
        if [ -f "$file" ] && [ -r "$file" ]; then
            verdict=readable
            set -- "$@" "$file"
        elif [ -f "$file" ] || { [ -d "$folder" ] && [ ! -x "$folder" ]; }; then
            verdict=denied
        elif [ -e "$file" ]; then
            verdict=irregular
        else
            verdict=missing
        fi
        printf 'name %s %s %s\n' "${wanted%%:*}" "$verdict" "$file"
    done
    [ $# = 0 ] || stat -L -c 'stat %d:%i %s %.3W %Y %y %n' "$@"
}

# A writer may be another host, or a process that this login may not look into.
shows_writers() { # FILE
    # shellcheck disable=SC3067
    [ -O "$1" ] || [ -O /proc/1 ] || return
    # These are ext2 to ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
    case $(stat -f -c %t "$1") in
    ef53 | 58465342 | 9123683e | 2fc12fc1 | f2f52010 | 1021994 | 794c7630) ;;
    *) return 1 ;;
    esac
}

list_logs() { # [KEY SOURCE FILE]...
    while [ $# -ge 3 ]; do
        sight=hidden
        ! shows_writers "$3" || sight=shown
        printf 'source %s %s\nlog %s %s %s %s\n' "$1" "$2" \
            "$1" "$(stat -L -c '%d:%i %u' "$3" || echo - -)" "$sight" "$(readlink -f "$3")"
        shift 3
    done
    echo all
} 2>/dev/null

# Searches the processes after SINCE_PID, or all if that is 0, and the known ones.
writers() { # SINCE_PID 'KNOWN_PID...' [KEY SOURCE FILE]...
    since=$1 known=$2
    shift 2
    list_logs "$@" | awk -v since="$since" -v known="$known" -v own="$group" "$proc_awk$nl$writers_awk"
}

file_bytes() { # FILE OFFSET LENGTH
    tail -c "+$(($2 + 1))" <"$1" | head -c "$3"
} 2>/dev/null

# Adds one newline, so that the client can tell whether the bytes end in one.
file_read() { # FILE OFFSET LENGTH
    file_bytes "$@" | tr '\0' '\r'
    echo
}

# uutils' tail watches the folder of the path that it is given, so it needs the real one.
file_follow() { # FILE OFFSET
    exec 4<"$1"
    followed=/proc/self/fd/4
    case $(tail --version 2>&1) in *GNU* | *BusyBox*) ;; *) followed=$(readlink -f "$1") ;; esac
    stoppable tail -c "+$(($2 + 1))" -f "$followed" 2>&1 |
        if have stdbuf; then stdbuf -o0 tr '\0' '\r'; else tr '\0' '\r'; fi
}

# Prints "OFFSET:LINE" for each line that holds one of WORDS, counting from OFFSET.
file_search() { # FILE OFFSET LENGTH WORDS [-i]
    file_bytes "$@" | tr '\0\r' '\n\n' | if has_fast_grep; then
        grep_words "$4" -b "${5:--F}"
    else
        awk '{ printf "%.0f:%s\n", at, $0; at += length($0) + 1 }' | grep_words "$4" "${5:--F}"
    fi
}

# The lines that may matter in a stretch too long to send: the first few of each shape. A slow grep
# looks for all landmarks in the last MiB only, and before that for a few words of alarm.
file_landmarks() { # FILE OFFSET LENGTH WORDS
    early=$(($3 - 1048576))
    if has_fast_grep || [ "$early" -le 0 ]; then
        file_search "$1" "$2" "$3" "$landmarks$4"
    else
        file_bytes "$1" "$2" "$early" | grep -F -e rror -e ERROR -e xception | awk '{ print "1:" $0 }'
        file_search "$1" $(($2 + early)) 1048576 "$landmarks$4" |
            awk -F: -v early="$early" '$1 > 0 { printf "%.0f%s\n", early + $1, substr($0, length($1) + 1) }'
    fi | awk "$sift_awk"
}

# What the client needs to find the last run's beginning: the last few landmarks of each shape.
file_outline() { # FILE OFFSET LENGTH WORDS
    file_search "$1" "$2" "$3" "$landmarks$4" | tail -n 200000 | tac | awk "$sift_awk" | tac
}

file_page() { # FILE OFFSET LENGTH TEXT LAST_OFFSET head|tail COUNT
    file_search "$1" "$2" "$3" "$4" -i |
        awk -F: -v last="$5" '$1 + 0 > last + 0 { exit } !/^[0-9]*:$/' | "$6" -n "$7"
}

set_landmarks() { # WORDS: one a line
    landmarks=$1
}
