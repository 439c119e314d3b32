function __haypile_offers
    set -l before (commandline -opc)
    set -l begun (commandline -ct)
    haypile completions fish -- $before[2..-1] "$begun" 2>/dev/null
end
complete -c haypile -n 'count (__haypile_offers) >/dev/null' -f -a '(__haypile_offers)'
