# Reads the paths of unit files, and prints "unit SCOPE NAME COMMAND" for each ExecStart, and for
# each line of a script that one names.
function each_command(file, is_script,    line, command, count, words, i) {
    while (++count <= 400 && (getline line <file) > 0) {
        if (line ~ /^[ \t]*[#;]/)
            continue
        command = command line
        if (sub(/\\$/, " ", command))
            continue
        if (is_script ? command ~ /[a-z]/ && command !~ /^[ \t]*(echo|printf|pkill|pgrep) / \
                      : sub(/^[ \t]*ExecStart *= *[-@:+!]*/, "", command)) {
            print "unit", scope, unit, substr(command, 1, 2000)
            if (!is_script && file !~ /^\/lib\//)
                for (i = split(command, words, /[ \t"']+/); i; i--)
                    if (i <= 4 && is_shell_script(words[i]))
                        each_command(words[i], 1)
        }
        command = ""
    }
    close(file)
}

function is_shell_script(path,    command, opening) {
    if (path !~ /^\/[-A-Za-z0-9_.\/]+$/ || path ~ /^\/(dev|proc|sys|(usr\/)?(s?bin|lib))\//)
        return 0
    command = "[ -f " path " ] && head -c 64 " path " | tr -d '\\0'"
    command | getline opening
    close(command)
    return opening ~ /^#!.*sh( |$)/ || (opening != "" && path ~ /\.sh$/)
}

{
    unit = $0
    sub(/\.d\/[^\/]*$/, "", unit)
    sub(/.*\//, "", unit)
    each_command($0, 0)
}
