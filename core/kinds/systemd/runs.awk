# Reads a unit's journal entries, newest first. want=ids: prints the id of each run once.
# want=before: prints the end of the run that came before `run`, oldest first.
function run_of(entry) {
    if (!match(entry, /"(USER_)?INVOCATION_ID":"[0-9a-f]+"/) &&
        !match(entry, /_INVOCATION_ID":"[0-9a-f]+"/))
        return ""
    return substr(entry, RSTART + RLENGTH - 33, 32)
}

{ id = run_of($0) }

want == "ids" {
    if (id != "" && !seen[id]++)
        print id
    next
}

id == run { next }
before == "" { before = id }
id != "" && id != before { exit }

count == 2000 {
    print "skip"
    exit
}

{ kept[++count] = $0 }

END {
    while (count)
        print kept[count--]
}
