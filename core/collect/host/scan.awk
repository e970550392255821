# Describes the processes of the host; see `scan` in processes.sh.
function is_older(pid, other) {
    return start[pid] + 0 < start[other] + 0 || (start[pid] == start[other] && pid + 0 < other + 0)
}

BEGIN {
    load_all(since)
    load(oldest = self = own_pid())
    for (i = 1; i <= all_count; i++) {
        pid = all[i]
        if (!has_memory[pid] || group[pid] == own)
            continue
        choose(pid)
        if (start[self] - start[pid] < seconds * 100 && is_older(pid, oldest))
            oldest = pid
    }
    describe()
    print "since", oldest - 1
}
