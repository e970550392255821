# Describes the processes of the host; see `scan` in processes.sh.
{
    load_all()
    load("self")
    for (i = 1; i <= all_count; i++) {
        pid = all[i]
        if (has_memory[pid] && group[pid] != own &&
            (seconds == "" || start["self"] - start[pid] < seconds * 100))
            choose(pid)
    }
    describe()
}
