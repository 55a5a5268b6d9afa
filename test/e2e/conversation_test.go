//go:build linux

package e2e

import (
	"context"
	"testing"

	"github.com/remit/remit/internal/agent"
	"github.com/remit/remit/test/scripted"
)

// anotherMachine has a home and a workspace of its own, and the same model.
func (f *fixture) anotherMachine() *fixture {
	root := scratchDir(f.T)
	env, err := furnish(root)
	f.check(err)
	return &fixture{T: f.T, root: root, home: root + "/home", workspace: root + "/ws", env: append(env, f.env[len(env):]...)}
}

func (f *fixture) takeConversation(report *agent.Report) []byte {
	f.Helper()
	conversation, err := report.Conversation()
	f.check(err)
	if conversation == nil {
		f.Fatal("the session left no conversation")
	}
	return conversation
}

func TestAConversationTravels(t *testing.T) {
	f := newFixture(t)
	model := f.scriptModel(scripted.Script{"round one": {
		shellStep("touch one; echo $((6*7))th").turn, scripted.Say("answer one"),
		shellStep("touch two").turn, scripted.Say("answer two"),
		shellStep("touch three").turn, scripted.Say("answer three"),
	}})
	var conversation []byte
	var earlier []string
	var first *agent.Report
	for _, round := range []string{"one", "two", "three"} {
		machine := f.anotherMachine()
		opts := machine.hostOptions("instructions: persona "+round, "round "+round)
		opts.Conversation = conversation
		report := machine.host(t.Context(), opts, agent.Completed)
		f.wantTexts("round "+round, string(newestRequest(model).Body), append(earlier, "42th")...)
		f.wantTexts("its system prompt", newestRequest(model).System, "persona "+round, machine.workspace)
		switch {
		case first == nil:
			first = report
		case report.ID == first.ID:
			t.Errorf("round %s has the first one's ID", round)
		default:
			f.wantTexts("round "+round, string(newestRequest(model).Body), "These instructions hold now")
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
			third := shellStep("sleep 600").turn
			if moment == "in a model request" {
				third = scripted.Say("done")
				third.Before = func(scripted.Request) { cancel() }
			}
			model := f.scriptModel(scripted.Script{"round one": {shellStep("echo $((6*7))th").turn, shellStep("echo $((7*7))th").turn, third, scripted.Say("done")}})
			opts := f.hostOptions("", "round one")
			opts.Progress = func(e agent.Event) {
				if e.Kind == "tool_use" && len(model.Requests()) == 3 {
					cancel()
				}
			}
			conversation := f.takeConversation(f.host(ctx, opts, agent.Cancelled))

			other := f.anotherMachine()
			model = other.scriptModel(scripted.Script{"round one": {scripted.Say("resumed")}})
			opts = other.hostOptions("", "round two")
			opts.Conversation = conversation
			other.host(t.Context(), opts, agent.Completed)
			f.wantTexts("the resumed conversation", string(newestRequest(model).Body), "round one", "42th", "49th", "round two")
		})
	}
}

func TestAnUnfinishedSessionIsNotChecked(t *testing.T) {
	f := newFixture(t)
	f.scriptModel(scripted.Script{
		"the task": {scripted.Call("Agent", `{"description": "d", "prompt": "below"}`), scripted.Say("waiting")},
		"below":    {scripted.Say("done")},
	})
	for unfinished, want := range map[bool]agent.Outcome{true: agent.Completed, false: agent.InvalidOutput} {
		opts, asked := f.hostOptions("{outputs: [absent], verify: 'false', max_attempts: 2}", "the task"), 0
		opts.Unfinished = func() bool { asked++; return unfinished }
		report := f.host(t.Context(), opts, want)
		if asked != 1 || report.OK() != unfinished || len(report.Subagents) != 1 {
			t.Errorf("asked %d times: %+v", asked, report)
		}
		f.takeConversation(report)
	}
}
