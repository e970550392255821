# Thins out a long log without knowing its engine. The first `head` and last `tail` lines pass; in
# between only the first few of each shape do, a shape being a line less its numbers. So start-up
# facts, the ready line and errors pass, and routine lines do not. "skip" stands for those left out.
# The head ends early where the log has turned routine, with 150 lines in a row of no new shape.
# Exits 3 after `limit` lines. With `json`, lines are journal entries. With `budget`, lines come
# numbered by `grep -n -A`, and once that many bytes have passed, only those that matched may.
function shape(line,    at) {
    if (json && (at = index(line, "\"MESSAGE\":["))) {
        line = substr(line, at + 10, 640)
        if ((at = index(line, "]")))
            line = substr(line, 1, at)
        gsub(/,(4[89]|5[0-7])/, "", line)
        return line
    }
    line = substr(line, json ? index(line, "\"MESSAGE\":") + 10 : 1, 200)
    if (json && (at = index(line, "\",\"")))
        line = substr(line, 1, at)
    gsub(/[0-9][0-9a-f]*/, "", line)
    return line
}

function pass(line) {
    if (budget)
        sub(/^[0-9]+./, "", line)
    bytes += length(line)
    if (skipped)
        print "skip"
    skipped = 0
    print line
}

function sift(line,    key) {
    if (++sifted <= head && repeats < 150) {
        repeats = seen_in_head[shape(line)]++ ? repeats + 1 : 0
        pass(line)
    } else if (passed < 3000 && (!budget || bytes < budget || line ~ /^[0-9]+:/) &&
               seen[key = shape(line)]++ < 24) {
        passed++
        pass(line)
    } else {
        skipped = 1
    }
}

{
    if (!tail) {
        sift($0)
    } else {
        if (NR > tail)
            sift(ring[NR % tail])
        ring[NR % tail] = $0
    }
    if (NR == limit)
        exit
}

END {
    for (i = NR > tail ? NR - tail + 1 : 1; i <= NR; i++)
        if (NR == limit)
            sift(ring[i % tail])
        else
            pass(ring[i % tail])
    if (limit && NR == limit) {
        print "skip"
        exit 3
    }
    if (skipped)
        print "skip"
}
