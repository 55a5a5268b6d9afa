package shell

import "strings"

// Analyze lists the parts of the command argv.
func Analyze(argv []string, env Env) ([]Part, error) {
	return []Part{{Kind: Unknown, Text: strings.Join(argv, " "), Dir: env.Dir, Doubt: "the command is not analysed"}}, nil
}
