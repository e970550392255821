# Finds the processes that are tied to log files; see `writers` in files.sh and log_writers.h.
# Descriptors are listed as links and never followed, since any of them may lead to a hung mount.
$1 == "source" { source[$2] = substr($0, length($1 " " $2 " ") + 1) }

$1 == "log" {
    identity_of[$2] = $3
    owner_of[$2] = $4
    path_of[$2] = substr($0, length($1 " " $2 " " $3 " " $4 " " $5 " ") + 1)
    print "log", $2, $5
}

$1 == "all" {
    print "last", own_pid()
    load_all(since)
}

function choose_with_ancestors(pid) {
    for (; pid > 0 && !(pid in is_chosen) && load(pid); pid = parent[pid])
        if (has_memory[pid] && group[pid] != own)
            choose(pid)
}

function choose_none() {
    split("", is_chosen)
    chosen_count = 0
}

# Fills `target` with the files that are open for writing, by "PID/fd/N", and notes the pipes.
function load_descriptors(    i, count, pid, link, fd) {
    count = each_chosen("ls -ln", "fd")
    for (i = 1; i <= count; i++) {
        if (printed[i] ~ /^[0-9]+\/fd:$/)
            pid = printed[i] + 0
        if (printed[i] !~ /^l/ || !match(printed[i], / [0-9]+ -> /))
            continue
        is_visible[pid] = 1
        fd = substr(printed[i], RSTART + 1) + 0
        link = substr(printed[i], RSTART + RLENGTH)
        if (link ~ /^pipe:/ && fd == 0) {
            input[pid] = link
        } else if (link ~ /^pipe:/ && fd <= 2) {
            feeders[link] = feeders[link] " " pid
        } else if (printed[i] ~ /^l.w/ && link ~ /^\// && link !~ /^\/(dev|proc|sys)\/|^\/memfd:/ ||
            printed[i] ~ /^l-w/ && link ~ /^\/dev\/shm\//) {
            target[pid "/fd/" fd] = link
            if (fd > 2 && !((pid, link) in is_counted))
                file_count[pid] += is_counted[pid, link] = 1
        }
    }
}

# A file is followed only once its path or its inode number is a log's.
function load_identities(    fd, key, i, cell, is_wanted, file) {
    for (key in source)
        is_wanted[path_of[key]] = is_wanted[substr(identity_of[key], index(identity_of[key], ":") + 1)] = 1
    for (fd in target) {
        file = fd
        sub(/fd/, "fdinfo", file)
        queue(file)
    }
    for (i = each_queued("grep ^ino:"); i; i--)
        if (split(printed[i], cell, /[\/:\t ]+/))
            inode[cell[1] "/fd/" cell[3]] = cell[5]
    for (fd in target)
        if (target[fd] in is_wanted || (fd in inode && inode[fd] in is_wanted))
            queue(fd)
    for (i = each_queued("stat -L -c '%n %d:%i'"); i; i--)
        if (split(printed[i], cell, " "))
            opened[cell[1]] = cell[2]
}

# control_log.sh marks what it starts with "SESSION LOG". A daemon such as tmux passes the mark on
# to strangers, but they are in other sessions.
function load_marks(    i, pid, command, line) {
    for (i = each_chosen("grep -l COLDWATCH_START=", "environ"); i; i--) {
        pid = printed[i] + 0
        command = "tr '\\n\\0' ' \\n' 2>/dev/null </proc/" pid "/environ"
        while ((command | getline line) > 0)
            if (sub("^COLDWATCH_START=" session[pid] " ", "", line))
                started_for[pid] = line
        close(command)
    }
}

function load_hidden_owners(    i, cell) {
    for (i = 1; i <= chosen_count; i++)
        if (!(chosen[i] in is_visible))
            queue(chosen[i])
    for (i = each_queued("stat -c '%n %u'"); i; i--)
        if (split(printed[i], cell, " "))
            hidden_owner[cell[1]] = cell[2]
}

# The process writes the log, and so does whatever is piped into it.
function add_writer(pid,    list, i) {
    if (tie[pid] == "writes")
        return
    tie[pid] = "writes"
    is_writing_group[group[pid]] = 1
    if (pid in input)
        for (i = split(feeders[input[pid]], list, " "); i; i--)
            add_writer(list[i])
}

function find_holders(key,    fd, pid) {
    for (fd in target) {
        if (!(fd in opened && opened[fd] == identity_of[key]) && target[fd] != path_of[key] " (deleted)")
            continue
        pid = fd + 0
        if (fd ~ /\/[12]$/ || file_count[pid] <= 1 || name[pid] == "tee")
            add_writer(pid)
        else if (tie[pid] == "")
            tie[pid] = "shares"
    }
}

# Orphans become children of process 1, so descent from it says nothing.
function indirect_tie(key, pid,    above, found) {
    if (pid in started_for && started_for[pid] == source[key])
        return "descends"
    if (pid in hidden_owner && (hidden_owner[pid] == owner_of[key] || group[pid] in is_writing_group))
        found = "possible"
    for (above = parent[pid]; above > 1; above = parent[above]) {
        if (tie[above] == "writes")
            return "descends"
        if (tie[above] == "shares" || (pid in hidden_owner && name[above] == "sudo"))
            found = "possible"
    }
    return found
}

END {
    known_count = split(known, known_pids, " ")
    for (i = 1; i <= all_count; i++)
        choose_with_ancestors(all[i])
    for (i = 1; i <= known_count; i++)
        choose_with_ancestors(known_pids[i])
    load_descriptors()
    load_identities()
    load_marks()
    load_hidden_owners()
    for (i = examined_count = chosen_count; i; i--)
        examined[i] = chosen[i]
    choose_none()
    for (key in source) {
        split("", tie)
        split("", is_writing_group)
        find_holders(key)
        for (i = 1; i <= examined_count; i++) {
            pid = examined[i]
            if ((kind = tie[pid] != "" ? tie[pid] : indirect_tie(key, pid)) != "") {
                print "tie", key, pid, kind
                choose(pid)
            }
        }
    }
    for (i = 1; i <= known_count; i++)
        if (has_memory[known_pids[i]])
            choose(known_pids[i])
    describe()
}
