# shellcheck shell=sh disable=SC2154
# Processes and sockets. A SCOPE is three words, which say where a service's processes are:
#   SERVICE cgroup PID:PATH       in that cgroup; if it cannot be seen, under PID
#   SERVICE container PID:ID      in PID's cgroup if that is the container's own, else under PID
#   SERVICE root PID:START_TICKS  under PID, if it is still that process
#   SERVICE roots PID,PID...      under any of these

list_cgroup() { # SERVICE PATH
    for base in /sys/fs/cgroup /sys/fs/cgroup/unified /sys/fs/cgroup/systemd; do
        [ -f "$base$2/cgroup.procs" ] || continue
        for file in "$base$2"/cgroup.procs "$base$2"/*/cgroup.procs "$base$2"/*/*/cgroup.procs; do
            printf 'cgroup %s %s\n' "$1" "$file"
        done
        return 0
    done
    return 1
}

list_container() { # SERVICE PID ID
    while IFS=: read -r _ _ path; do
        case $path in *"$3"*) list_cgroup "$1" "$path" && return ;; esac
    done <"/proc/$2/cgroup"
    return 1
}

list_scopes() { # SCOPE...
    listed=''
    while [ $# -ge 3 ]; do
        pid=${3%%:*} start=''
        case $2 in
        cgroup) list_cgroup "$1" "${3#*:}" ;;
        container) list_container "$1" "$pid" "${3#*:}" ;;
        root) start=${3#*:} && false ;;
        *) false ;;
        esac || {
            [ -n "$listed" ] || echo all
            listed=1
            while echo "root $1 ${pid%%,*} $start" && [ "$pid" != "${pid#*,}" ]; do pid=${pid#*,}; done
        }
        shift 3
    done
} 2>/dev/null

# want: pids, samples (see process_table.h) or details (see process_list.h).
trees() { # WANT[:VARIABLE...] SCOPE...
    want=$1
    shift
    list_scopes "$@" | awk -v want="${want%%:*}" -v expected="$want" "$proc_awk$nl$trees_awk"
}

# Describes the processes after SINCE_PID, or all if that is 0, but our own. Then it prints
# "since PID", after which come all those of the last SECONDS.
scan() { # SECONDS SINCE_PID
    awk -v seconds="$1" -v since="$2" -v own="$group" "$proc_awk$nl$scan_awk"
}

# Prints "socket SERVICE STATE LOCAL PEER INODE". Service -1 is the host, and the others are
# containers, which may have a network of their own. The kernel lists those that listen first.
sockets() { # WITH_CONNECTING [SERVICE PID]...
    awk 'function table(service, file,    line, cell) {
        while ((getline line <file) > 0 && count < 2000) {
            split(line, cell, " ")
            if (cell[4] == "0A" || (cell[4] == "02" && connecting++ < 64)) {
                if (!seen[cell[10]]++ && ++count)
                    print "socket", service, cell[4], cell[2], cell[3], cell[10]
            } else if (cell[1] != "sl" && ARGV[1] == 0) {
                break
            }
        }
        close(file)
    }
    BEGIN {
        for (i = 0; i < ARGC; i += 2) {
            table(i ? ARGV[i] : -1, "/proc/" (i ? ARGV[i + 1] : "self") "/net/tcp")
            table(i ? ARGV[i] : -1, "/proc/" (i ? ARGV[i + 1] : "self") "/net/tcp6")
        }
    }' "$@"
}

# Prints "holder INODE PID START_TICKS NAME" for the sockets that these folders show. Fails if one
# is missing.
find_holders() { # INODES FOLDER...
    inodes=$1
    shift
    # shellcheck disable=SC2012
    ls -ln /dev/null "$@" 2>/dev/null | awk -v inodes="$inodes" "$proc_awk"'
        BEGIN { for (left = i = split(inodes, list, " "); i; i--) wanted["socket:[" list[i] "]"] = list[i] }
        /^\/proc\// { split($0, part, "/"); pid = part[3] }
        $NF in wanted && pid != 1 { holder[wanted[$NF]] = pid; delete wanted[$NF]; left-- }
        END {
            for (inode in holder)
                if (load(pid = holder[inode]))
                    print "holder", inode, pid, start[pid], name[pid]
            exit left > 0
        }'
}

# Looks at the services' own processes first. For another user's socket, ss may know the cgroup.
holders() { # LISTENING_INODES CONNECTING_INODES PID...
    listening=$1 connecting=$2 folders=''
    shift 2
    for pid; do folders="$folders /proc/$pid/fd"; done
    # shellcheck disable=SC2086
    find_holders "$listening $connecting" $folders || [ -z "$listening" ] ||
        find_holders "$listening" /proc/[0-9]*/fd || ! have ss ||
        ss -ltne 2>/dev/null | awk 'match($0, /ino:[0-9]+/) { inode = substr($0, RSTART + 4, RLENGTH - 4) }
            match($0, / cgroup:\/[^ ]*/) { print "cgroup", inode, substr($0, RSTART + 8, RLENGTH - 8) }'
}

survey() { # 'ARGUMENTS OF sockets' SCOPE...
    # shellcheck disable=SC2086
    sockets $1
    shift
    [ $# = 0 ] || trees samples "$@"
}
