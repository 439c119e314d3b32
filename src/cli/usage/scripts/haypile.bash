# shellcheck shell=bash
_haypile() {
    local line=${COMP_LINE:0:COMP_POINT} words
    # COMP_WORDS would split URLs at their colons. Without -r, an escaped space stays in its word.
    # shellcheck disable=SC2162
    read -a words <<<"$line"
    [[ $line != *[^\\][[:space:]] ]] || words+=('')
    mapfile -t COMPREPLY < <(haypile completions bash -- "${words[@]:1}" 2>/dev/null)
}
complete -o bashdefault -o default -F _haypile haypile
