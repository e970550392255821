# An encoder for frame.awk. Leaves empty each cell that is as it was in the sample before.
function encode(row,    cells, count, i, at, changed) {
    count = split(row, cells, ",")
    at = rows++ % batch * 100
    for (i = 1; i <= count; i++) {
        changed = changed (i > 1 ? "," : "") (cells[i] "" == before[++at] ? "" : cells[i])
        before[at] = cells[i] ""
    }
    return changed
}
