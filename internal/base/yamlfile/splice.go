package yamlfile

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The functions here only propose texts. [document.first] checks what they mean.
//
// A key, dash or bracket that is added to hold items is removed with
// the last of them. A comment marks it, or a tab where JSON may forbid comments.
const (
	addedMark = " # added by remit"
	nullMark  = "# was: "
)

func (d *document) withItem(item string) []string {
	t, eol := d.text, d.lineBreak()
	switch {
	case d.label == nil:
		return d.withKey(item)
	case d.list.Kind == yaml.SequenceNode && isFlow(d.list):
		return []string{d.withFlowItem(item)}
	case d.list.Kind == yaml.SequenceNode:
		dash := d.dashLine(d.list.Content[len(d.list.Content)-1])
		return d.withLine(indentAt(t, dash)+"- "+item, d.blockEnd())
	}
	at, indent := d.offset(d.list), indentAt(t, d.offset(d.label))
	null := d.list.Tag == nullTag
	switch {
	case null && isFlow(d.root):
		return []string{t[:at] + "[" + item + "\t]" + strings.TrimPrefix(t[at:], d.list.Value)}
	case null && d.list.Value == "":
		return []string{insert(t, lineEnd(t, d.offset(d.label)), eol+indent+"  - "+item)}
	case null:
		return []string{insert(insert(t, lineEnd(t, at), eol+indent+"  - "+item), at, nullMark)}
	case isFlow(d.list):
		_, _, end := scanFlow(t, at)
		return []string{insert(insert(t, end, ", "+item+"\t]"), at, "[\t")}
	}
	texts := d.withLine(indent+"- "+item, d.blockEnd())
	for i := range texts {
		texts[i] = insert(texts[i], lineEnd(t, d.offset(d.label)), eol+indent+"-"+addedMark)
	}
	return texts
}

func (d *document) withKey(item string) []string {
	t, eol := d.text, d.lineBreak()
	if isFlow(d.root) {
		_, last, _ := scanFlow(t, d.offset(d.root))
		field := strconv.Quote(d.key) + ":\t[" + item + "]"
		if len(d.others) > 0 {
			field = ", " + field
		}
		return []string{insert(t, last, field)}
	}
	indent := ""
	if len(d.others) > 0 {
		indent = indentAt(t, d.offset(d.others[0]))
	}
	lines := indent + d.key + ":" + addedMark + eol + indent + "  - " + item
	if strings.TrimPrefix(t, byteOrderMark) == "" {
		return []string{t + lines + eol}
	}
	return []string{insert(t, endBefore(t, d.blockEnd()), eol+lines)}
}

// withLine puts a line ahead of the comments that lead up to limit, or else
// after them, since they may be the text of a | value.
func (d *document) withLine(line string, limit int) []string {
	line = d.lineBreak() + line
	return []string{insert(d.text, contentEnd(d.text, limit), line), insert(d.text, endBefore(d.text, limit), line)}
}

func (d *document) withFlowItem(item string) string {
	t := d.text
	_, last, _ := scanFlow(t, d.offset(d.list))
	if len(d.list.Content) == 0 {
		return insert(t, last, item)
	}
	start := d.offset(d.list.Content[len(d.list.Content)-1])
	indent, end := t[lineStart(t, start):start], lineEnd(t, last)
	rest, comma := strings.CutPrefix(strings.TrimSpace(t[last:end]), ",")
	rest = strings.TrimSpace(rest)
	line := d.lineBreak() + indent
	switch {
	case strings.TrimSpace(indent) != "" || rest != "" && rest[0] != '#':
		return insert(t, last, ", "+item)
	case comma:
		return insert(t, end, line+item+",")
	case rest != "":
		return insert(t, end, line+", "+item)
	default:
		return insert(t, last, ","+line+item)
	}
}

func (d *document) withoutItem(i int) []string {
	t := d.text
	if d.list.Kind != yaml.SequenceNode {
		return nil
	}
	if !isFlow(d.list) {
		limit := d.blockEnd()
		if i+1 < len(d.list.Content) {
			limit = d.dashLine(d.list.Content[i+1])
		}
		return []string{cutLines(t, d.dashLine(d.list.Content[i]), contentEnd(t, limit))}
	}
	start, _, end := scanFlow(t, d.offset(d.list.Content[i]))
	var texts []string
	if strings.TrimSpace(t[lineStart(t, start):start]+t[end:lineEnd(t, end)]) == "," {
		texts = append(texts, cutLines(t, start, end))
	}
	if before, ok := strings.CutSuffix(strings.TrimRight(t[:start], space), ","); ok {
		texts = append(texts, before+t[end:])
	}
	if after, ok := strings.CutPrefix(strings.TrimLeft(t[end:], space), ","); ok {
		texts = append(texts, t[:start]+strings.TrimPrefix(after, " "))
	}
	return append(texts, t[:start]+t[end:])
}

func (d *document) withoutAddedList() []string {
	t, label, at := d.text, d.offset(d.label), d.offset(d.list)
	line := t[label:lineEnd(t, label)]
	after, added := strings.CutPrefix(t[label:], strconv.Quote(d.key)+":\t[]")
	switch {
	case added:
		return []string{strings.TrimSuffix(t[:label], ", ") + after}
	case line == d.key+":"+addedMark:
		return []string{cutLines(t, label, label)}
	case d.list.Tag == nullTag && strings.Contains(strings.ToLower(line), nullMark+"null"):
		return []string{t[:label] + strings.Replace(t[label:], nullMark, "", 1)}
	case strings.HasPrefix(t[at:], "[\t]"):
		return []string{t[:at] + "null" + t[at+len("[\t]"):]}
	case t[at:lineEnd(t, at)] == "-"+addedMark:
		return []string{cutLines(t, at, at)}
	case strings.HasPrefix(t[at:], "[\t"):
		_, _, end := scanFlow(t, at)
		if inner, ok := strings.CutSuffix(t[at+len("[\t"):end], "\t]"); ok {
			return []string{t[:at] + inner + t[end:]}
		}
	}
	return nil
}
