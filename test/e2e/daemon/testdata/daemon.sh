# What a user of remitd has stored. released_record_test.go runs this with a release's programs.
state_is() { until remit task show "$1" --json | grep -q "^  \"state\": \"$2\""; do sleep 0.1; done; }

git init -q --template=
echo old >file
git add .
git commit -qm first
mkdir ../folder
echo old >../folder/file
put() { printf '%s\n' "${@:2}" >../agent.yaml && remit agents put "$1" ../agent.yaml; }
obey='command: '\''prompt=$(cat); eval "$(sed -n "s/^.*RUN: //p;T;q" <<<"$prompt")"'\'
put judge 'role: reviewer' 'runtime: command' 'command: |' '  echo "{\"decision\": \"reject\", \"notes\": \"not yet\"}"'
put coder 'runtime: command' "$obey" 'workspace: folder' 'verify: test -s file' 'outputs: [result.txt]' 'daily_budget_usd: 5'
put reviewed 'runtime: command' "$obey" 'reviewer: judge' 'max_attempts: 1'
put turns 'runtime: command' 'command: echo turn >>by-agent'
put alone 'runtime: command' "$obey"

remit task create --agent coder --key first 'RUN: echo new >file; echo made >$REMIT_OUTPUT_DIR/result.txt' >../done
remit task create --agent reviewed 'RUN: echo draft >draft' >../rejected
remit project create --agent turns . 'the first prompt' >../project
state_is "$(cat ../done)" done
state_is "$(cat ../rejected)" needs_human
remit task comment "$(cat ../rejected)" 'a remark'
remit project watch "$(cat ../project)"
remit schedule create --cron '0 0 29 2 *' --catch-up none --agent alone 'RUN: true' >../schedule
remit token create ci --role viewer >../token

echo '{version: 1, rules: [{run: "touch *", decision: ask}]}' >~/.config/remit/policy.yaml
asked=$(remit task create --agent alone 'RUN: true')
state_is "$asked" waiting_approval
remit approvals --json | python3 -c 'import json, sys; print(json.load(sys.stdin)[0]["id"])' >../request
remit approve "$(cat ../request)"
state_is "$asked" done
rm ~/.config/remit/policy.yaml

ask approvals "$(cat ../request)"
for list in agents schedule token project; do ask $list list; done
ask agents show coder
ask project show "$(cat ../project)"
for task in "$(cat ../done)" "$(cat ../rejected)"; do
	for part in show diff report records; do ask task $part "$task"; done
done

# The daemon is killed during this task.
remit task create --agent coder 'RUN: [ -e begun ] || { echo >begun; sleep 100; }; echo made >$REMIT_OUTPUT_DIR/result.txt' >../killed
until [ -s ../folder/begun ]; do sleep 0.1; done
remit task create --agent coder 'RUN: echo made >$REMIT_OUTPUT_DIR/result.txt' >../queued
