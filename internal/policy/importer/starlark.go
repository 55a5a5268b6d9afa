package importer

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

const (
	maxSteps = 250_000
	// maxAllocated counts every byte allocated, whether or not it is still in use.
	maxAllocated = 256 << 20
)

type builtin func(source string, args starlark.Tuple, named []starlark.Tuple) error

// evaluate runs a Starlark file that can reach nothing but the builtins.
func evaluate(f File, builtins map[string]builtin) error {
	options := &syntax.FileOptions{TopLevelControl: true, GlobalReassign: true}
	tree, err := options.Parse(f.Name, f.Data, 0)
	if err != nil {
		return fmt.Errorf("%w: write plain Starlark, without f-strings or types", err)
	}
	if err := refuseUnbounded(tree); err != nil {
		return err
	}
	names := starlark.StringDict{"range": starlark.NewBuiltin("range", shortRange)}
	for name, call := range builtins {
		names[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
			return starlark.None, call(fmt.Sprintf("%s:%d", f.Name, thread.CallFrame(1).Pos.Line), args, named)
		})
	}
	program, err := starlark.FileProgram(tree, names.Has)
	if err != nil {
		return err
	}
	_, err = program.Init(limitedThread(), names)
	if failure, ok := errors.AsType[*starlark.EvalError](err); ok {
		for _, frame := range slices.Backward(failure.CallStack) {
			if frame.Pos.Line > 0 {
				return fmt.Errorf("%s:%d: %s", f.Name, frame.Pos.Line, failure.Msg)
			}
		}
	}
	return err
}

// refuseUnbounded refuses what reads other files, or can fill the memory in one step.
func refuseUnbounded(tree *syntax.File) (err error) {
	syntax.Walk(tree, func(n syntax.Node) bool {
		var op syntax.Token
		var place syntax.Position
		switch n := n.(type) {
		case *syntax.LoadStmt:
			err = fmt.Errorf("%s: load is not followed: copy the definitions into this file", n.Load)
		case *syntax.BinaryExpr:
			op, place = n.Op, n.OpPos
		case *syntax.AssignStmt:
			op, place = n.Op, n.OpPos
		}
		if op == syntax.STAR || op == syntax.STAR_EQ {
			err = fmt.Errorf("%s: the * operator is not evaluated: write the value out", place)
		}
		return err == nil
	})
	return err
}

func shortRange(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, named []starlark.Tuple) (starlark.Value, error) {
	numbers, err := starlark.Call(thread, starlark.Universe["range"], args, named)
	if err == nil && starlark.Len(numbers) > maxRules {
		return nil, fmt.Errorf("the range is over the limit of %d numbers", maxRules)
	}
	return numbers, err
}

// limitedThread looks at the limits often enough to catch a value that doubles.
func limitedThread() *starlark.Thread {
	const interval = 8
	// runtime/metrics reads faster, but slows every start of the program.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	ceiling := memory.TotalAlloc + maxAllocated
	thread := &starlark.Thread{Print: func(*starlark.Thread, string) {}}
	thread.SetMaxExecutionSteps(interval)
	thread.OnMaxSteps = func(thread *starlark.Thread) {
		runtime.ReadMemStats(&memory)
		if thread.Steps >= maxSteps || memory.TotalAlloc > ceiling {
			thread.Cancel("it is over the limit of 250,000 steps or 256 MiB: write the rules out")
		}
		thread.SetMaxExecutionSteps(thread.Steps + interval)
	}
	return thread
}
