# shellcheck shell=sh disable=SC2154
# Slurm jobs. See squeue.h for the rows.

# Slurm's commands are often put on the PATH only for an interactive shell.
slurm() { # COMMAND...
    (
        PATH=$PATH:/opt/slurm/bin:/usr/local/slurm/bin:/cm/shared/apps/slurm/current/bin
        for name in $(env | sed -n 's/^\(SQUEUE_[A-Z_]*\)=.*/\1/p'); do unset "$name"; done
        SLURM_TIME_FORMAT=%s exec "$@"
    )
}

list_jobs() { # OPTION...
    slurm squeue -h -t all "$@" -O 'JobID:|,State:|,Reason:|,RestartCnt:|,NodeList:|,SubmitTime:|,StartTime:|,EndTime:|,exit_code:|,NumTasks:|,TimeLimit:|,BatchFlag:|,ArrayJobID:|,ArrayTaskID:|,UserName:|,STDOUT:|,STDERR:|,WorkDir:|,Name:'
}

# The last run of a job that has left the queue, as a row of the same form.
recall_job() { # ID
    slurm sacct -nPX -j "$1" -o JobIDRaw,State,NodeList,Submit,Start,End,ExitCode,User,WorkDir,JobName |
        awk -F'|' -v OFS='|' '{ sub(/ .*/, "", $2) } END { if (NR) print $1, $2, "", "", $3, $4, $5, $6, $7, "", "", 1, "", "", $8, "", "", $9, $10 }'
}

# One call lists the user's jobs, or for root all. Only an id that is not among them costs more.
ask_queue() { # 'ID...' NODES_IN_DOUBT
    user=${SUDO_USER:-$(id -un)}
    [ "$user" != root ] || user=''
    rows=$(list_jobs ${user:+"--user=$user"} 2>&1)
    status=$?
    printf '%s\n' "$rows"
    [ $status = 0 ] || return $status
    for job in $1; do
        case $nl$rows in *"$nl$job|"*) ;; *) list_jobs -j "$job" 2>/dev/null | grep . || recall_job "$job" 2>/dev/null ;; esac
    done
    [ -z "$2" ] || slurm sinfo -hN -n "$2" -o 'down %N %t' | grep -E ' (down|fail)|\*$'
    echo "version $(slurm squeue --version)"
}

slurm_script() { # ID
    slurm scontrol write batch_script "$1" - 2>/dev/null | head -c 65536 | tr '\0' ' '
}

slurm_log_head() { # PATTERN
    newest "$1"
    file_read "$file" 0 131072
}

# On a node: the job's processes, less ours. Its cgroup's path does not always hold its id.
slurm_processes() { # ID
    # shellcheck disable=SC2046
    set -- $(grep -lsxz "SLURM_JOB_ID=$1" /proc/[0-9]*/environ)
    [ $# = 0 ] || grep -Lsz '^COLDWATCH_AGENT=' "$@" | cut -d/ -f3 | sort -n | head -n 256 | paste -sd,
}

# A compute node has squeue too, but there the servers themselves are found.
discover_job() { # ENGINES [SECONDS]
    [ -n "$2" ] || ! slurm sh -c 'command -v squeue' >/dev/null ||
        grep -qsx slurmd /proc/[0-9]*/comm || echo slurm login
}
