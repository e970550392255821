# shellcheck shell=sh disable=SC2154
# doctor's checks of Slurm; see host_check.sh.
PATH=$PATH:/opt/slurm/bin:/usr/local/slurm/bin:/cm/shared/apps/slurm/current/bin

examine_job_log() { # ID NODE_COUNT
    [ "$2" -gt 1 ] || return 0
    briefly scontrol write batch_script "$1" - | grep -v '^ *#' |
        grep -qE -e '%[Nnt]|LABELIO| (-l|--label)( |$)' ||
        say log note "the nodes of job $1 write to one file, and only rank tags tell their lines apart" \
            "start its tasks with \`srun -o '%x-%j-%N.out'\`"
}

examine_job() {
    if ! has squeue; then
        [ $# = 0 ] || say slurm failed "squeue was not found" "name a login node, and put Slurm's commands on the PATH of a shell that is not interactive"
        return
    fi
    if ! rows=$(briefly squeue -h -t all -o '%A %D %j'); then
        say slurm "$([ $# = 0 ] && echo note || echo failed)" "squeue says: $rows" "ask the cluster's operators whether slurmctld runs"
        return
    fi
    version=$(squeue --version | awk '{ print $NF }')
    case $version in
    1* | 20.* | 21.*) say slurm note "$version answers; before 22.05, nodes are reached only by ssh" ;;
    *) say slurm ok "$version answers" ;;
    esac
    for name; do
        found=$(printf '%s\n' "$rows" | while read -r id nodes title; do
            # shellcheck disable=SC2254
            case $title in $name) echo "$id $nodes" ;; *) [ "$id" != "$name" ] || echo "$id $nodes" ;; esac
        done | sort -n | tail -n 1)
        if [ -n "$found" ]; then
            say service ok "$name is job ${found% *}"
            examine_job_log "${found% *}" "${found#* }"
        elif [ "$name" != '*' ]; then
            say service failed "no job $name is in the queue" "check its name or id with \`squeue --me\`"
        fi
    done
}
