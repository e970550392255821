# Turns lines into frames. A write of under 4 KiB to a pipe is never mixed with another writer's.
# The function `encode` comes from the command's encoder; see `framer` in agent.sh.
BEGIN { size = chunk < 3500 ? chunk + 500 : 4000 }

function send() {
    if ((spent += length(held)) >= chunk)
        await_grant()
    printf "%s", held
    fflush()
    held = ""
    lines = 0
}

# Long output waits here, and not in the link, where every other job would queue behind it.
function await_grant() {
    spent %= chunk
    if (system("read -r a _ </proc/uptime; read -r _ <&8 && read -r b _ </proc/uptime && " \
               "echo \"" id "~$a $b\""))
        exit
}

function frame(text) {
    if (length(held) + length(text) > size)
        send()
    held = held text "\n"
}

function frame_line(line,    at, last) {
    last = length(line) - (size - 100)
    for (at = 1; at <= last; at += size - 100)
        frame(id "+" substr(line, at, size - 100))
    frame(id " " substr(line, at))
}

# A short journal entry that, but for its numbers, is like three before it.
function is_routine(entry) {
    if (substr(entry, 1, 2) != "i=")
        return 0
    entry = substr(entry, index(entry, " "), 200)
    gsub(/[0-9][0-9a-f]*/, "", entry)
    if (!(entry in times_seen) && ++shape_count % 500 == 0)
        split("", times_seen)
    return times_seen[entry]++ >= 3
}

function lives(pid,    file, sizes) {
    file = "/proc/" pid "/statm"
    getline sizes <file
    close(file)
    return sizes ~ /^[1-9]/
}

# With `folded`, a line comes in pieces, and an empty line follows the last.
folded {
    if (!pieces++ || $0 != "") {
        whole = whole $0
        next
    }
    $0 = whole
    whole = pieces = ""
}

# From signal_follower in agent.sh. It can land within a line, and signals can overtake each other.
may_hold && (signal_at = index($0, "\001")) {
    begun = begun substr($0, 1, signal_at - 1)
    if (split(substr($0, signal_at + 1), words, " ") && words[1] + 0 > last_order) {
        last_order = words[1] + 0
        holds = words[2] + 0
    }
    if (held != "")
        send()
    next
}

guard > 0 && !lives(guard) { exit }

guard < 0 && !lives(-guard) {
    frame(id " gone")
    guard = 0
}

{
    frame_line(encoded = encode(begun $0))
    begun = ""
    if (!(holds && length(held) < 1200 && is_routine(encoded)) && ++lines == batch)
        send()
}

END {
    if (pieces)
        frame_line(whole)
    frame(id ".")
    send()
}
