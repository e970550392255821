# shellcheck shell=sh disable=SC2154,SC2086,SC2016,SC2034
# The journal, as one JSON entry a line. MATCH words are journalctl's own.
journal_options='-q --no-pager --all -o json'
journal_follow_encoder=$short_entries_awk journal_resume_encoder=$short_entries_awk
journal_skim_encoder=$short_entries_awk journal_backlog_encoder=$short_entries_awk

# Learns whether this journalctl (236 on) can leave fields out.
journal_prepare() {
    [ -z "$journal_prepared" ] || return 0
    journal_prepared=1
    fields=--output-fields=MESSAGE,_LINE_BREAK,SYSLOG_IDENTIFIER,_SYSTEMD_UNIT,_SYSTEMD_USER_UNIT,UNIT
    fields=$fields,USER_UNIT,OBJECT_SYSTEMD_UNIT,_SYSTEMD_INVOCATION_ID,INVOCATION_ID,N_DROPPED
    fields=$fields,USER_INVOCATION_ID,OBJECT_SYSTEMD_INVOCATION_ID,EXIT_CODE,EXIT_STATUS,UNIT_RESULT
    if journalctl $fields --version >/dev/null 2>&1; then
        journal_options="$journal_options $fields"
    fi
}

journal() {
    journalctl $journal_options "$@"
}

# Says whether the system's journal may be read, and prints the newest entry that may.
journal_mark() {
    have journalctl || return 127
    [ -z "$(journalctl -q --system -n 1 -o export 2>/dev/null)" ] || echo system
    journal -n 1
}

journal_follow() { # [--cursor=CURSOR] MATCH...
    stoppable journalctl $journal_options --follow --no-tail "$@"
}

# Prints the oldest entry left from CURSOR on, which shows a vacuum, and then what was missed.
journal_resume() { # CURSOR LIMIT MATCH...
    cursor=$1 limit=$2
    shift 2
    journal --cursor="$cursor" | awk '{ print "oldest", $0; exit }'
    journal --cursor="$cursor" "$@" | awk -v limit="$limit" 'NR > limit { exit 3 } { print }'
}

# The same for a link that is too slow for all of it: what matters, and the end.
journal_skim() { # CURSOR WORDS MATCH...
    cursor=$1 words=$2
    shift 2
    # grep searches far faster than awk. The first line matches, so that all others are its context.
    { echo '"UNIT":' && journal --cursor="$cursor" "$@"; } |
        grep -nF -A 999999999 -e "$landmarks$words" -e '"UNIT":' -e '"USER_UNIT":' -e '"MESSAGE":[' |
        tail -n +2 | awk -v json=1 -v tail=100 -v budget=100000 "$sift_awk"
}

run_matches() { # RUN
    echo "_SYSTEMD_INVOCATION_ID=$1 + INVOCATION_ID=$1 + USER_INVOCATION_ID=$1"
}

# Sets `first` to the cursor of a run's first entry. Runs are then read by unit, from there on,
# because a process that exits at once can log without its run's id.
find_run() { # RUN
    # shellcheck disable=SC2046
    first=$(journal $(run_matches "$1") | awk -F'"__CURSOR" *: *"' '{ sub(/".*/, "", $2); print $2; exit }')
    [ -n "$first" ]
}

# RUN is an id, "last", or "none" where systemd has no ids.
journal_backlog() { # RUN WITH_RUN_BEFORE HEAD TAIL MATCH...
    run=$1 with_run_before=$2 head=$3 tail=$4
    shift 4
    if [ "$run" = none ]; then
        journal -n $((tail + 2000)) "$@"
        return
    fi
    [ "$run" != last ] || run=$(journal -r -n 50 "$@" | awk -v want=ids "$runs_awk" | head -n 1)
    [ -n "$run" ] && find_run "$run" || return 0
    if [ "$with_run_before" = 1 ]; then
        journal -r --cursor="$first" "$@" | awk -v want=before -v run="$run" "$runs_awk"
    fi
    journal --cursor="$first" "$@" |
        awk -v json=1 -v head="$head" -v tail="$tail" -v limit=$((tail + 20000)) "$sift_awk" ||
        journal -n $((tail + 3000)) "$@" | awk -v json=1 -v tail="$tail" "$sift_awk"
}

# Prints "run ID" and the beginning of that run, for the COUNT runs before CURRENT, oldest first.
journal_earlier_runs() { # COUNT CURRENT MANAGER_MATCH...
    count=$1 current=$2
    shift 2
    for run in $(journal -r -n 300 "$@" | awk -v want=ids "$runs_awk" | grep -vxF -e "$current" |
        head -n "$count" | awk '{ all = $0 " " all } END { print all }'); do
        echo "run $run"
        # shellcheck disable=SC2046
        journal $(run_matches "$run") | awk -v json=1 -v head=300 -v limit=5000 "$sift_awk"
    done
}

# Hundreds of entries can share one time. Those at TIME do not count, so that a page gets past them.
journal_page() { # RUN COUNT TIME OPTION...
    run=$1 count=$2 time=$3
    shift 3
    # shellcheck disable=SC2046
    journal "$@" $(run_matches "$run") |
        awk -v count="$count" -v time="\"$time\"" '!index($0, time) && ++n > count { exit } { print }'
}

journal_kernel() { # COUNT WORDS MATCH...
    count=$1 words=$2
    shift 2
    journal -b -n "$count" "$@" | grep -E "$words" | tail -n 64
}
