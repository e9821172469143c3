# Usage: PROGRAM --help | awk -v shell=bash|zsh|fish -v program=PROGRAM -f completion.awk
# Writes a shell's completion from the help, so that the two cannot differ.

/^Usage:/ && /PATH/ { takes_paths = 1 }

# "  -e, --regexp PATTERN   what it does", where the description may begin or go on in the next line.
/^  (-[A-Za-z0-9], |    )--[a-z0-9]/ {
    count++
    letter[count] = substr($0, 3, 1) == "-" ? substr($0, 4, 1) : ""
    rest = substr($0, 9)
    if (match(rest, /  +/)) {
        help[count] = substr(rest, RSTART + RLENGTH)
        rest = substr(rest, 1, RSTART - 1)
    }
    sub(/\[=.*/, "", rest) # a value that may be left out is never the next word
    split(rest, word, /[ =]/)
    name[count] = word[1]
    value[count] = word[2]
    in_option = 1
    next
}
in_option && /^        / {
    sub(/^ +/, "")
    help[count] = help[count] (help[count] == "" ? "" : " ") $0
    next
}
{ in_option = 0 }

# What can be offered after option i.
function kind(i) {
    if (value[i] == "") return "flag"
    if (value[i] ~ /^[a-z0-9]+(\|[a-z0-9]+)+$/) return "choice"
    if (value[i] ~ /^FILE/) return "file"
    return value[i] == "DIR" ? "directory" : "text"
}

function choices(i,    list) {
    list = value[i]
    gsub(/\|/, " ", list)
    return list
}

# Puts `prefix` before each character of `text` that is in `special`.
function escape(text, special, prefix,    out, at, character) {
    for (at = 1; at <= length(text); at++) {
        character = substr(text, at, 1)
        out = out (index(special, character) ? prefix : "") character
    }
    return out
}

function write_bash(    i, all) {
    print "_" program "() {"
    print "    local word=$2 option=$3"
    print "    # bash splits --name=value into three words."
    print "    if [[ $option == = ]]; then option=${COMP_WORDS[COMP_CWORD - 2]}; fi"
    print "    COMPREPLY=()"
    print "    case $option in"
    for (i = 1; i <= count; i++) {
        all = all " --" name[i]
        if (kind(i) == "flag") continue
        printf "    --%s%s) ", name[i], letter[i] == "" ? "" : " | -" letter[i]
        if (kind(i) == "choice") printf "mapfile -t COMPREPLY < <(compgen -W '%s' -- \"$word\") ", choices(i)
        if (kind(i) == "file") printf "compopt -o default "
        if (kind(i) == "directory") printf "compopt -o dirnames "
        print ";;"
    }
    print "    *)"
    print "        if [[ $word == -* ]]; then"
    print "            mapfile -t COMPREPLY < <(compgen -W '" substr(all, 2) "' -- \"$word\")"
    if (takes_paths) print "        else\n            compopt -o default"
    print "        fi\n        ;;\n    esac\n}"
    print "complete -F _" program " " program
}

function zsh_value(i,    action) {
    if (kind(i) == "flag") return ""
    action = " "
    if (kind(i) == "choice") action = "(" choices(i) ")"
    if (kind(i) == "file") action = "_files"
    if (kind(i) == "directory") action = "_files -/"
    return ":" escape(value[i], ":", "\\") ":" action
}

function write_zsh(    i, tail, has_value) {
    print "#compdef " program
    print "_arguments -s -S \\"
    for (i = 1; i <= count; i++) {
        tail = "[" escape(escape(help[i], "\\[]:", "\\"), "'", "'\\'") "]" zsh_value(i) "' \\"
        has_value = kind(i) != "flag"
        print "    '*--" name[i] (has_value ? "=" : "") tail
        if (letter[i] != "") print "    '*-" letter[i] (has_value ? "+" : "") tail
    }
    print takes_paths ? "    '*:path:_files'" : ""
}

function write_fish(    i, line) {
    if (!takes_paths) print "complete -c " program " -f"
    for (i = 1; i <= count; i++) {
        line = "complete -c " program " -l " name[i] (letter[i] == "" ? "" : " -s " letter[i])
        if (kind(i) == "choice") line = line " -x -a '" choices(i) "'"
        if (kind(i) == "file") line = line " -r -F"
        if (kind(i) == "directory") line = line " -x -a '(__fish_complete_directories)'"
        if (kind(i) == "text") line = line " -x"
        print line " -d '" escape(help[i], "\\'", "\\") "'"
    }
}

END {
    if (!count) {
        print "completion.awk: found no option in the help of " program > "/dev/stderr"
        exit 1
    }
    if (shell == "bash") write_bash()
    if (shell == "zsh") write_zsh()
    if (shell == "fish") write_fish()
}
