package shell

import (
	"slices"
	"strings"
)

type option struct {
	name  string // without dashes
	value Word
}

// options is the result of reading arguments as getopt does, up to the first operand.
type options struct {
	list   []option
	rest   []Word
	unsure bool // a computed word may be an option, or shift the others
}

// parseOptions reads args. The letters in short and the names in long take a value.
func parseOptions(args []Word, short, long string) (o options) {
	for len(args) > 0 {
		arg := args[0]
		if !strings.HasPrefix(arg.Text, "-") || arg == (Word{Text: "-"}) {
			o.unsure = o.unsure || arg.Open && arg.Text == ""
			break
		}
		args = args[1:]
		if arg == (Word{Text: "--"}) {
			break
		}
		var name, attached string
		var takes, isAttached bool
		if text, ok := strings.CutPrefix(arg.Text, "--"); ok {
			name, attached, isAttached = strings.Cut(text, "=")
			for full := range strings.FieldsSeq(long) {
				if !takes && name != "" && strings.HasPrefix(full, name) { // getopt accepts abbreviations
					name, takes = full, true
				}
			}
		} else {
			for i := 1; i < len(arg.Text) && !takes; i++ {
				if name != "" {
					o.list = append(o.list, option{name: name})
				}
				name = arg.Text[i : i+1]
				if strings.Contains(short, name) {
					takes, attached = true, arg.Text[i+1:]
				}
			}
			isAttached = attached != ""
		}
		v := Word{Text: attached, Open: arg.Open}
		if takes && !isAttached && len(args) > 0 {
			v, args = args[0], args[1:]
		}
		o.unsure = o.unsure || arg.Many || v.Many || arg.Open && !isAttached
		o.list = append(o.list, option{name, v})
	}
	o.rest = args
	return o
}

func (o options) has(names string) bool {
	return slices.ContainsFunc(o.list, func(opt option) bool { return oneOf(opt.name, names) })
}

func (o options) values(names string) (values []Word) {
	for _, opt := range o.list {
		if oneOf(opt.name, names) {
			values = append(values, opt.value)
		}
	}
	return values
}
