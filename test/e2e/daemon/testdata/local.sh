# What a user of remit alone has stored. released_record_test.go runs this with a release's programs.
request() { remit show last --json | python3 -c 'import json, sys; print(json.load(sys.stdin)["approval"]["request"])'; }
last() { remit show last --json | python3 -c 'import json, sys; print(json.load(sys.stdin)["id"])'; }

git init -q --template=
echo '{"scripts": {"test": "true"}}' >package.json
remit policy init
mv remit.yaml ../starter.yaml
echo '{version: 1, sandbox: {env: [TRUSTED]}}' >remit.yaml
remit policy trust
echo 'version: 1
rules:
  - {run: echo ran *, decision: ask}' >~/.config/remit/policy.yaml
# A grant is bound to the times of the system's programs, so these are for a builtin.
for scope in once session workspace always refused pending; do
	remit run -c "echo ran $scope" || id=$(request)
	case $scope in
	refused) remit refuse "$id" --note 'not today' ;;
	pending) echo "$id" >../pending ;;
	*) remit approve "$id" --scope $scope ;;
	esac
done

for file in .claude/settings.json .gemini/settings.json .config/opencode/opencode.json .codex/config.toml; do
	mkdir -p ~/"${file%/*}"
	case $file in
	*.toml) echo 'model = "mine"' ;;
	*) echo '{"model": "mine"}' ;;
	esac >~/$file
done
for agent in claude codex gemini opencode; do remit setup $agent; done

echo '{runtime: command, command: "echo turn >>by-agent"}' >../agent.yaml
remit agent --agent ../agent.yaml --report ../report.json 'the first prompt'

mkdir -p dir/sub gone
for file in edited removed mode dir/a dir/sub/b gone/x moved; do echo $file >$file; done
: >empty
ln -s edited link
git add -A
git commit -qm first
remit run -c 'echo undone >>edited'
remit undo last
last >../undone
state >../before
remit run -c 'echo more >>edited; echo new >new; rm -r removed gone; mv dir renamed; mv moved elsewhere; ln -sfn new link
	chmod 755 mode; echo x >empty; git add -A; git commit -qm second; echo >../outside/x' || true
last >../finished
remit diff last >../patch
state >../between

ask log
ask approvals

# The next remit would recover this run, so it comes last.
remit run -c 'echo killed >>edited; rm new; mv renamed again; chmod 700 mode; echo >../outside/y; echo >ready; sleep 100' &
until [ -s ready ]; do sleep 0.1; done
kill -9 $!
sleep 1
state >../after

# A request lasts for a day, and the test must pass later.
find ../answers ~/.local/state/remit/approvals -type f -exec sed -i -E 's/("expires": ?")20/\121/' {} +
