#compdef haypile
_haypile() {
    local -a offers=(${(f)"$(haypile completions zsh -- "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
    if (($#offers)); then
        _describe haypile offers
    else
        compset -P '--*='
        _files
    fi
}
if [[ $funcstack[1] == _haypile ]]; then
    _haypile "$@"
else
    compdef _haypile haypile
fi
