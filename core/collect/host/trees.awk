# Finds the processes of services; see `trees` in processes.sh.
function add(service, pid) {
    if ((service, pid) in is_member || size[service] >= (want == "details" ? 24 : 2000) || !load(pid))
        return 0
    is_member[service, pid] = 1
    size[service]++
    member_service[++member_count] = service
    member_pid[member_count] = pid
    choose(pid)
    return 1
}

function add_tree(service, root,    next_member, list, count, i) {
    next_member = member_count + 1
    for (add(service, root); next_member <= member_count; next_member++) {
        count = split(children[member_pid[next_member]], list, " ")
        for (i = 1; i <= count; i++)
            add(service, list[i])
    }
}

function print_samples(    i, pid, line, cell, page_kib) {
    while (!page_kib && (getline line <"/proc/self/smaps") > 0)
        if (split(line, cell, " ") && cell[1] == "KernelPageSize:")
            page_kib = cell[2]
    load_io()
    for (i = 1; i <= member_count; i++) {
        pid = member_pid[i]
        printf "sample %s %s %s %.0f %.0f/%.0f %.0f %s %s %s\n", member_service[i], pid, state[pid],
            cpu[pid] * 10, faults[pid], major[pid], pages[pid] * (page_kib ? page_kib : 4),
            (pid in fetched) ? fetched[pid] : "-", (pid in written) ? written[pid] : "-", name[pid]
    }
}

function print_network_mounts(file,    line, cell, count) {
    while ((getline line <file) > 0 && count < 64)
        if (split(line, cell, " ") && ++seen_mount[cell[2]] == 1 &&
            cell[3] ~ /^(nfs4?|lustre|ceph|gpfs|beegfs|wekafs|cifs|smb3|9p|virtiofs|fuse\..*)$/ && ++count)
            print "mount", cell[3], cell[2]
    close(file)
}

function print_details(    i, count, cell, pid) {
    describe()
    if (member_count)
        print_network_mounts("/proc/" member_pid[member_count] "/mounts")
    count = each_chosen("cat", "environ", " | tr '\\n\\0' ' \\n'")
    for (i = 1; i <= count; i++)
        if (printed[i] ~ /^[A-Z]*_?(NCCL|GLOO|UCX|CUDA|MASTER|NVSHMEM|FI|VLLM|SGL|SGLANG)_[A-Z0-9_]*=/ ||
            index(expected ":", ":" substr(printed[i], 1, index(printed[i], "=") - 1) ":") > 1)
            print "variable", printed[i]
    for (i = each_chosen("grep ^flags", "fdinfo/1"); i; i--)
        if (split(printed[i], cell, /[\/:\t ]+/))
            print "flags", cell[1], cell[5]
    load_io()
    for (pid in written)
        print "written", pid, written[pid]
}

$1 == "all" {
    load_all(0)
    for (i = 1; i <= all_count; i++)
        children[parent[all[i]]] = children[parent[all[i]]] " " all[i]
}

$1 == "cgroup" {
    file = substr($0, length($1 " " $2 " ") + 1)
    while ((getline pid <file) > 0)
        add($2, pid)
    close(file)
}

$1 == "root" && load($3) && ($4 == "" || $4 == start[$3]) { add_tree($2, $3) }

END {
    if (want == "samples")
        print_samples()
    else if (want == "details")
        print_details()
    else
        for (i = 1; i <= chosen_count; i++)
            if (state[chosen[i]] != "Z")
                print chosen[i]
}
