# Turns lines into frames. A write of under 4 KiB to a pipe is never mixed with another writer's.
function send() {
    printf "%s", held
    fflush()
    held = ""
    lines = 0
}

function frame(text) {
    if (length(held) + length(text) > 4000)
        send()
    held = held text "\n"
}

function lives(pid,    file, sizes) {
    file = "/proc/" pid "/statm"
    getline sizes <file
    close(file)
    return sizes ~ /^[1-9]/
}

guard > 0 && !lives(guard) { exit }

guard < 0 && !lives(-guard) {
    frame(id " gone")
    guard = 0
}

{
    last = length($0) - 3900
    for (at = 1; at <= last; at += 3900)
        frame(id "+" substr($0, at, 3900))
    frame(id " " substr($0, at))
    if (++lines == batch)
        send()
}

END {
    frame(id ".")
    send()
}
