#!/bin/sh
# An agent in shell, with nothing but curl and sed. `audit serve` launches it with AUDIT_URL,
# AUDIT_GAME and AUDIT_TOKEN set. It walks straight on, and turns when it is blocked.
set -eu

game="$AUDIT_URL/api/v1/games/$AUDIT_GAME"
launch="$$-$(date +%s)"
requests=0

# ask PATH [JSON] leaves the answer in $answer. The key makes curl's retries safe, and the token
# goes by standard input, where `ps` cannot show it.
ask() {
    requests=$((requests + 1))
    answer=$(printf 'Authorization: Bearer %s\n' "$AUDIT_TOKEN" |
        curl --silent --show-error --noproxy '*' --retry 5 --retry-connrefused --header @- \
            --header "Idempotency-Key: $launch-$requests" ${2:+--data "$2"} "$game/$1")
}

# field NAME prints a number or a word of the last answer.
field() {
    printf '%s\n' "$answer" | sed -n "s/.*\"$1\":\"*\([a-z_0-9]*\).*/\1/p"
}

# change PATH FIELDS waits out a pause. It fails if the game was rewound, and exits at its end.
change() {
    while ask "$1" "{\"branch\": $branch, $2}"; do
        case $(field code) in
        '') return 0 ;;
        paused) ask 'control?wait=30' ;;
        rewound) return 1 ;;
        over) exit 0 ;;
        *) echo "$answer" >&2 && exit 1 ;;
        esac
    done
    exit 1
}

# Its whole memory is a count of the times that it has turned.
recall() {
    ask memory
    branch=$(field branch)
    bends=$(field bends)
    bends=${bends:-0}
    ask state
    place="$(field map) $(field x) $(field y)"
}

turn() {
    set -- up right down left right up left
    shift $((bends % $#))
    change turns "\"goal\": \"walk $1\"" || return 1
    change press "\"button\": \"$1\"" || return 1
    before=$place
    place="$(field map) $(field x) $(field y)"
    if [ "$place" = "$before" ]; then
        bends=$((bends + 1))
    fi
    change events "\"type\": \"observation\", \"payload\": {\"place\": \"$place\"}" || return 1
    change turns/end "\"memory\": {\"bends\": $bends}"
}

recall
while :; do
    turn || recall
done
