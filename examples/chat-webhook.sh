#!/bin/sh
# For --on-change: posts the change to the Slack, Mattermost or Rocket.Chat webhook in WEBHOOK_URL.
# jq does the quoting, because the words come from a host's log. Without angle brackets, a line
# such as <!channel> calls nobody.
set -eu
jq -n '{text: ("\(env.COLDWATCH_HOST)/\(env.COLDWATCH_SERVICE) is \(env.COLDWATCH_STATE). "
    + env.COLDWATCH_VERDICT | gsub("[<>]"; ""))}' |
    curl --silent --show-error --fail --max-time 20 --output /dev/null \
        --header 'Content-Type: application/json' --data-binary @- "$WEBHOOK_URL"
