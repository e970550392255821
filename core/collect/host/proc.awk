# Reads /proc, for the other awk programs. mawk dies of a failed read, so files that open and then
# may refuse to be read are left to other programs.
function first_line(file,    line) {
    getline line <file
    close(file)
    return line
}

# Fills the arrays below for one process. False if it is gone.
function load(pid,    line, cell, opening) {
    if (pid in state)
        return 1
    line = first_line("/proc/" pid "/stat")
    if (!match(line, /\) [^)]*$/))
        return 0
    opening = index(line, "(")
    name[pid] = substr(line, opening + 1, RSTART - opening - 1)
    split(substr(line, RSTART + 2), cell, " ")
    state[pid] = cell[1]
    parent[pid] = cell[2]
    group[pid] = cell[3]
    session[pid] = cell[4]
    faults[pid] = cell[8] + cell[9] + cell[10] + cell[11]
    major[pid] = cell[10] + cell[11]
    cpu[pid] = cell[12] + cell[13] + cell[14] + cell[15]
    start[pid] = cell[20]
    has_memory[pid] = cell[21] > 0
    pages[pid] = cell[22]
    is_thread[pid] = cell[36] == -1
    return 1
}

function own_pid() {
    return first_line("/proc/self/stat") + 0
}

# Loads the processes after the pid `since`, or with 0 every one, into `all`. Pids are given out in
# turn, and begin again at the bottom. Trying a few is quicker than listing thousands. A big host
# also has thousands of kernel threads, which are skipped where the kernel lists them.
function load_all(since,    last, i, pid, list, is_kernel, command, listing, count) {
    since += 0
    last = own_pid()
    if (since && since <= last && last - since < 3000) {
        for (pid = since + 1; pid < last; pid++)
            if (load(pid) && !is_thread[pid])
                all[++all_count] = pid
        return
    }
    if (first_line("/proc/2/comm") == "kthreadd")
        for (i = split(first_line("/proc/2/task/2/children"), list, " "); i; i--)
            is_kernel[list[i]] = 1
    command = "cd /proc && echo [0-9]*"
    command | getline listing
    close(command)
    count = split(listing, list, " ")
    for (i = 1; i <= count; i++) {
        pid = list[i] + 0
        if ((since < last ? pid > since && pid < last || !since : pid > since || pid < last) &&
            !(pid in is_kernel) && load(pid))
            all[++all_count] = pid
    }
}

function choose(pid) {
    if (!(pid in is_chosen))
        chosen[++chosen_count] = pid
    is_chosen[pid] = 1
}

function queue(file) {
    queued[++queued_count] = file
}

# Runs a program in /proc on the queued files, and gives its lines in `printed`.
function each_queued(program, filter,    i, files, command, line, count) {
    for (i = 1; i <= queued_count; i++) {
        files = files " " queued[i]
        if (i % 1000 && i < queued_count)
            continue
        command = "cd /proc; " program " /dev/null" files " 2>/dev/null" filter
        while ((command | getline line) > 0)
            printed[++count] = line
        close(command)
        files = ""
    }
    queued_count = 0
    return count + 0
}

# The same for one file of each chosen process. What counts as the output of a `tee` is its file.
function each_chosen(program, file, filter,    i) {
    for (i = 1; i <= chosen_count; i++)
        queue(chosen[i] "/" (file == "fd/1" && name[chosen[i]] == "tee" ? "fd/3" : file))
    return each_queued(program, filter)
}

function load_io(    i, cell) {
    for (i = each_chosen("grep -e char -e ^read_bytes", "io"); i; i--) {
        split(printed[i], cell, /[\/: ]+/)
        if (cell[3] == "wchar")
            written[cell[1]] = cell[4]
        else if (!(cell[1] in fetched) || cell[4] + 0 > fetched[cell[1]] + 0)
            fetched[cell[1]] = cell[4]
    }
}

function cgroup_of(pid,    file, line, found) {
    file = "/proc/" pid "/cgroup"
    while ((getline line <file) > 0)
        if (sub(/^0::|^[0-9]+:name=systemd:/, "", line) && length(line) > length(found))
            found = line
    close(file)
    return found
}

function field(text) {
    gsub(/\t/, " ", text)
    return "\t" text
}

# Prints a "process" line (see process_list.h) for each chosen process. Only `details` follows the
# link to its output: among all of a host's processes, one may write to a hung mount.
function describe(    i, count, pid, command, identity, output, cell) {
    count = each_chosen("head -c 8192", "cmdline", " | tr '\\0' ' '")
    for (i = 1; i <= count; i++)
        if (printed[i] ~ /^==> [^ ]* <==$/)
            pid = substr(printed[i], 5) + 0
        else
            command[pid] = command[pid] printed[i] " "
    for (i = want == "details" ? each_chosen("stat -L -c '%n %d:%i %F'", "fd/1") : 0; i; i--)
        if (split(printed[i], cell, " ") > 2 && cell[3] == "regular")
            identity[cell[1] + 0] = cell[2]
    for (i = each_chosen("ls -ln", "fd/1"); i; i--)
        if (match(printed[i], / [0-9]+\/fd\/[13] -> /))
            output[substr(printed[i], RSTART + 1) + 0] = substr(printed[i], RSTART + RLENGTH)
    for (i = 1; i <= chosen_count; i++) {
        pid = chosen[i]
        if (want != "details" && output[pid] ~ /^\// && output[pid] !~ /^\/(dev|proc)\//)
            identity[pid] = "?"
        print "process " pid " " parent[pid] " " group[pid] " " start[pid] field(name[pid]) \
            field(cgroup_of(pid)) field(identity[pid]) field(output[pid]) field(command[pid])
    }
}
