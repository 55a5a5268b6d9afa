package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/remit/remit/internal/base/record"
	"github.com/remit/remit/internal/gate/approval"
)

// run is the step of a job under `remit run`.
func (l *lab) run(title string, growth goal, j job, flags ...string) step {
	j.title = title
	return step{j, l, l.remitRuns(remit, 0, flags...)[0], growth}
}

// ask is the step of another of remit's commands, which must print the mark so often. One that prints much is long.
func (l *lab) ask(title string, growth goal, dir, mark string, often int, args ...string) step {
	return step{job{
		title: title, dir: dir, argv: args, long: often > 10,
		check: func(out string) error { return expect("how often it printed "+mark, strings.Count(out, mark), often) },
	}, l, contender{name: remit, argv: []string{l.remit()}}, growth}
}

func (l *lab) startUp(dir string, flags ...string) step {
	return l.run("start-up", flat, job{dir: dir, argv: []string{"true"}}, flags...)
}

func fileSteps(l *lab, files int) ([]step, error) {
	unpack, err := l.unpackJob(files)
	if err != nil {
		return nil, err
	}
	grep, err := l.searchJob(files, "grep", "-r")
	if err != nil {
		return nil, err
	}
	alone := func(title string, j job) step {
		j.title = title
		return step{job: j, lab: l, by: contender{name: bare}}
	}
	undo := l.ask("`remit undo` of that", linear, unpack.dir, "", 0, "undo", "last")
	undo.check = func(string) error { return expectTree(unpack.dir+"/"+unpackDir, 0, 0) }
	steps := []step{
		alone("grep, bare", grep), l.run("grep", linear, grep),
		alone("unpack, bare", unpack), l.run("unpack", linear, unpack),
		l.ask("`remit diff` of that", linear, unpack.dir, "diff --git", files, "diff", "last"), undo,
	}
	for i := range steps {
		steps[i].long = true
	}
	return append(steps, l.startUp(grep.dir)), nil
}

func ruleSteps(l *lab, rules int) ([]step, error) {
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return nil, err
	}
	text, _, denied := ruleFiles(rules)
	policy, err := l.file(fmt.Sprintf("rules-%d.yaml", rules), text)
	return []step{
		l.startUp(dir, "--policy", policy),
		l.ask("`remit check`", linear, dir, `"deny"`, 2, append([]string{"check", "--json", "--policy", policy, "--"}, denied...)...),
	}, err
}

// recordSteps fills the log with copies of a real record.
func recordSteps(l *lab, records int) ([]step, error) {
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return nil, err
	}
	if _, err := output(l.command(dir, l.remit(), "run", "--", "touch", "new")); err != nil {
		return nil, err
	}
	var r record.Record
	err = l.decode(&r, dir, l.remit(), "show", "--json", "last")
	log := record.OpenLog(l.state + "/remit")
	for i := 0; i < records && err == nil; i++ {
		r.ID = record.NewID()
		err = log.Save(&r)
	}
	return []step{
		l.startUp(dir),
		l.ask("`remit show ID`", flat, dir, `"outcome"`, 1, "show", "--json", r.ID),
		l.ask("`remit show last`", flat, dir, `"outcome"`, 1, "show", "--json", "last"),
		l.ask("`remit log`", linear, dir, "touch new", records+1, "log"),
	}, err
}

// grantSteps fills the store with copies of a real grant, each for another command.
func grantSteps(l *lab, grants int) ([]step, error) {
	dir, err := l.workspace(smallWorkspace)
	if err != nil {
		return nil, err
	}
	asked := job{dir: dir, argv: []string{"sleep", "0"}}
	if l.command(dir, append([]string{l.remit(), "run", "--no-prompt", "--"}, asked.argv...)...).Run() == nil {
		return nil, errors.New("a command ran that the policy asks about")
	}
	var pending []approval.Request
	if err := errors.Join(l.decode(&pending, dir, l.remit(), "approvals", "--json"), expect("requests", len(pending), 1)); err != nil {
		return nil, err
	}
	id := pending[0].ID
	var grant approval.Request
	_, err = output(l.command(dir, l.remit(), "approve", id, "--scope", "workspace"))
	err = errors.Join(err, l.decode(&grant, dir, l.remit(), "approvals", "--json", id))
	copies := map[string]string{}
	for i := 1; i < grants && err == nil; i++ {
		grant.Action.Argv = []string{"sleep", fmt.Sprint(i)}
		grant.ID, grant.Key = record.NewID(), grant.Action.Sum()
		var text []byte
		text, err = json.Marshal(grant)
		copies[strings.TrimPrefix(grant.Key, "sha256:")+"/"+grant.ID+".grant-"+strings.Repeat("0", 16)] = string(text)
	}
	return []step{
		l.startUp(dir),
		l.run("a granted ask", flat, asked),
		l.ask("`remit approvals ID`", flat, dir, `"granted"`, 1, "approvals", "--json", id),
		l.ask("`remit approvals`", linear, dir, `"granted"`, grants, "approvals", "--json"),
	}, errors.Join(err, writeFiles(l.state+"/remit/approvals", copies))
}
