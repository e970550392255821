# An encoder for frame.awk. A journal entry that differs from the last whole one only in its place
# and its message is sent as "i=SEQUENCE;m=MONOTONIC;t=REALTIME MESSAGE". See journal_entry.h.
BEGIN {
    may_hold = 1 # No entry has the byte that begins a signal.
    for (code = 0; code < 256; code++)
        letter[code] = sprintf(code < 32 || code == 34 || code == 92 ? "\\u%04x" : "%c", code)
}

# journalctl prints a message with a colour in it as an array of numbers, at four times the size.
function as_string(array,    codes, count, i, text) {
    count = split(substr(array, 2, length(array) - 2), codes, ",")
    for (i = 1; i <= count; i++)
        text = text letter[codes[i]]
    return "\"" text "\""
}

function remember(fields, count,    i) {
    split("", is_shared)
    shared_count = 0
    for (i = count; i; i--)
        if (fields[i] !~ /^("__|$)/)
            shared_count += is_shared[fields[i]] = 1
}

# The fields come in any order. Within a string each quote is escaped, so a name cannot be faked.
function encode(entry,    at, rest, end, fields, count, i, alike, differs, cursor) {
    if (substr(entry, 1, 1) != "{")
        return entry
    if (length(entry) > 16000 || substr(entry, length(entry)) != "}" ||
        !(at = index(entry, "\"MESSAGE\":"))) {
        series = ""
        return entry
    }
    rest = substr(entry, at + 10)
    end = match(rest, /,"[A-Z0-9_]+":/) ? RSTART : length(rest)
    count = split(substr(entry, 2, at - 2) substr(rest, end + 1, length(rest) - end - 1), fields, ",")
    for (i = count; i; i--) {
        if (fields[i] in is_shared)
            alike++
        else if (index(fields[i], "\"__CURSOR\"") == 1)
            split(fields[i], cursor, ";")
        else if (fields[i] != "" && index(fields[i], "\"__") != 1)
            differs = 1
    }
    if (differs || alike != shared_count || cursor[1] != series || cursor[6] == "") {
        series = cursor[1]
        remember(fields, count)
        return entry
    }
    rest = substr(rest, 1, end - 1)
    return cursor[2] ";" cursor[4] ";" cursor[5] " " (rest ~ /^\[[0-9]/ ? as_string(rest) : rest)
}
