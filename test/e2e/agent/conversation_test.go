//go:build linux

package agent

import (
	"context"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/internal/base/scripted"
	"github.com/remit/remit/test/e2e"
)

// anotherMachine has a home and a workspace of its own, and the same model.
func (f *fixture) anotherMachine() *fixture {
	root := e2e.ScratchDir(f.T)
	env, err := e2e.MakeFolders(root)
	f.Check(err)
	env = append(env, f.Env[len(env):]...)
	return &fixture{&e2e.Fixture{T: f.T, Root: root, Home: root + "/home", Workspace: root + "/ws", Env: env}}
}

func (f *fixture) takeConversation(report *agent.Report) []byte {
	f.Helper()
	conversation, err := report.Conversation()
	f.Check(err)
	if conversation == nil {
		f.Fatal("the session left no conversation")
	}
	return conversation
}

func TestAConversationTravels(t *testing.T) {
	f := newFixture(t)
	model := f.ScriptModel(scripted.Script{"round one": {
		e2e.ShellStep("touch one; echo $((6*7))th").Turn, scripted.Say("answer one"),
		e2e.ShellStep("touch two").Turn, scripted.Say("answer two"),
		e2e.ShellStep("touch three").Turn, scripted.Say("answer three"),
	}})
	var conversation []byte
	var earlier []string
	var first *agent.Report
	for _, round := range []string{"one", "two", "three"} {
		machine := f.anotherMachine()
		opts := machine.HostOptions("instructions: persona "+round, "round "+round)
		opts.Conversation = conversation
		report := machine.Host(t.Context(), opts, agent.Completed)
		f.WantTexts("round "+round, string(e2e.NewestRequest(model).Body), append(earlier, "42th")...)
		f.WantTexts("its system prompt", e2e.NewestRequest(model).System, "persona "+round, machine.Workspace)
		switch {
		case first == nil:
			first = report
		case report.ID == first.ID:
			t.Errorf("round %s has the first one's ID", round)
		default:
			f.WantTexts("round "+round, string(e2e.NewestRequest(model).Body), "These instructions hold now")
		}
		if len(report.Changes) != 1 || report.Changes[0].Path != round || report.Result != "answer "+round {
			t.Errorf("round %s changed %v, and said %q", round, report.Changes, report.Result)
		}
		if report.CostUSD == 0 || report.CostUSD != first.CostUSD {
			t.Errorf("round %s cost %v, and the first %v", round, report.CostUSD, first.CostUSD)
		}
		conversation, earlier = machine.takeConversation(report), append(earlier, "round "+round, "answer "+round)
	}
}

func TestACancelledConversationTravels(t *testing.T) {
	for _, moment := range []string{"in a command", "in a model request"} {
		t.Run(moment, func(t *testing.T) {
			f := newFixture(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			third := e2e.ShellStep("sleep 600").Turn
			if moment == "in a model request" {
				third = scripted.Say("done")
				third.Before = func(scripted.Request) { cancel() }
			}
			model := f.ScriptModel(scripted.Script{"round one": {e2e.ShellStep("echo $((6*7))th").Turn, e2e.ShellStep("echo $((7*7))th").Turn, third, scripted.Say("done")}})
			opts := f.HostOptions("", "round one")
			opts.Progress = func(e agent.Event) {
				if e.Kind == "tool_use" && len(model.Requests()) == 3 {
					cancel()
				}
			}
			conversation := f.takeConversation(f.Host(ctx, opts, agent.Cancelled))

			other := f.anotherMachine()
			model = other.ScriptModel(scripted.Script{"round one": {scripted.Say("resumed")}})
			opts = other.HostOptions("", "round two")
			opts.Conversation = conversation
			other.Host(t.Context(), opts, agent.Completed)
			f.WantTexts("the resumed conversation", string(e2e.NewestRequest(model).Body), "round one", "42th", "49th", "round two")
		})
	}
}

func TestAnUnfinishedSessionIsNotChecked(t *testing.T) {
	f := newFixture(t)
	f.ScriptModel(scripted.Script{
		"the task": {scripted.Call("Agent", `{"description": "d", "prompt": "below"}`), scripted.Say("waiting")},
		"below":    {scripted.Say("done")},
	})
	for unfinished, want := range map[bool]agent.Outcome{true: agent.Completed, false: agent.InvalidOutput} {
		opts, asked := f.HostOptions("{outputs: [absent], verify: 'false', max_attempts: 2}", "the task"), 0
		opts.Unfinished = func() bool { asked++; return unfinished }
		report := f.Host(t.Context(), opts, want)
		if asked != 1 || report.OK() != unfinished || len(report.Subagents) != 1 {
			t.Errorf("asked %d times: %+v", asked, report)
		}
		f.takeConversation(report)
	}
}
