package outline

import (
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Rules for naming items that several languages share.

func commas(kind Kind) context { return context{kind: kind, separator: ","} }

// parentheses is a call after an operand, and else a tuple or a grouping.
func (b *builder) parentheses(keywords string) context {
	if last := b.token(-1); (isOperand(last) || last == ">") && !oneOf(last, keywords) {
		return commas(Arguments)
	}
	return commas(Tuple)
}

// describeEntry covers the items of lists with separators, where the language has no more to say.
func (b *builder) describeEntry() {
	switch b.ctx.kind {
	case Parameters, Arguments, Tuple:
		b.made.Flags |= Positional
	case Enum:
		b.describeEnumMember()
	case Keys, Elements:
		switch {
		case oneOf(b.token(0), " ... .. ** ") && b.ctx.kind == Keys:
			b.made.Flags |= Barrier // it overrides the keys before it, and not those after
		case b.colon > 1:
			b.name(unquote(b.text(0, b.colon-1)), Unique)
		default:
			b.describeElement()
		}
	}
}

func (b *builder) describeEnumMember() {
	b.name(unquote(b.token(0)), Unique)
	if b.assign == 0 {
		b.made.Flags |= Positional
		return
	}
	b.number(b.text(b.assign, len(b.parts)))
}

func (b *builder) number(value string) { b.made.Number = xxhash.Sum64String(value) }

// describeElement names a record by its own "name" or "id", as in a table of
// tests, a requirement such as "click>=8" by its package, and "PORT=80" by its variable.
func (b *builder) describeElement() {
	if first := b.skip(" - "); len(b.parts) == first+1 && b.parts[first].Class == Literal {
		name := unquote(b.token(first))
		end := strings.IndexFunc(name, func(r rune) bool { return r >= 0x80 || !isWord(byte(r)) && r != '-' && r != '.' })
		version := name[max(end, 0):]
		if _, rest, ok := strings.Cut(version, "]"); ok && version[0] == '[' { // its extras
			version = rest
		}
		version = strings.TrimLeft(version, " ")
		requires := len(version) > 2 && oneOf(version[:2], " >= == ~= <= ") && !strings.Contains(name, ";")
		sets := end > 1 && name[end] == '=' && isName(name[:end]) && name[:end] == strings.ToUpper(name[:end])
		if end > 0 && (requires || sets) {
			b.name(name[:end], Unique)
		}
		return
	}
	i := slices.IndexFunc(b.parts, func(p Part) bool { return p.List != nil })
	if i < 0 || b.parts[i].List.Kind() != Keys {
		return
	}
	l := b.parts[i].List
	for j, item := range l.Items[:min(len(l.Items), 4)] {
		value := item.Parts[len(item.Parts)-1]
		if oneOf(item.Name, " name Name id ID title desc description ") && len(item.Parts) == 3 && value.List == nil {
			start := int(b.parts[i].Start) + l.Start(j)
			b.name(unquote(b.src[start+int(value.Start):start+int(value.End)]), Unique)
			return
		}
	}
}

// describeStatement covers what the statements of most languages have in common.
// A variable's name is its text from part target on.
func (b *builder) describeStatement(target int) {
	switch first := b.token(0); {
	case first == "else" && b.token(1) != "if":
		b.follow(RankElse)
	case oneOf(first, " else elif "):
		b.follow(RankBranch)
	case oneOf(first, " catch except "):
		b.follow(RankBranch)
		b.made.Flags |= Positional // the first that fits takes the error
	case first == "finally":
		b.follow(RankFinally)
	case oneOf(first, " return throw raise break continue goto "):
		b.made.Rank = RankLast
	case oneOf(first, " if for while do switch match with try loop select "):
	default:
		b.describeAssignment(target)
	}
}

func (b *builder) follow(rank Rank) {
	b.made.Flags |= Follows
	b.made.Rank = rank
}

func (b *builder) describeAssignment(target int) {
	op := slices.IndexFunc(b.tokens, func(t string) bool { return oneOf(t, " = := += -= *= /= //= %= &= |= ^= ") })
	if op <= target {
		b.describeTest()
		return
	}
	end := op
	if b.colon > target+1 && b.colon <= op {
		end = b.colon - 1 // a type follows
	}
	name := b.text(target, end)
	switch {
	case oneOf(b.token(op), " += -= |= ") || b.token(op+1) == "append":
		b.name(name, Appends)
	case b.token(op) == ":=":
		b.name(name, Assigns|Unique)
	case b.token(op) == "=" && oneOf(b.token(0), " self this exports module ") && len(b.tokens) > 1 && !strings.Contains(name, "["):
		b.name(name, Assigns|Unique)
	default:
		b.name(name, Assigns)
	}
}

// describeTest names a call such as it("adds", …) or t.Run("adds", …) by its title.
func (b *builder) describeTest() {
	open := b.index("(")
	if open < 1 || !oneOf(b.token(open-1), " it test describe Run It ") {
		return
	}
	args := b.parts[open+1]
	if len(args.List.Items) < 2 {
		return
	}
	if title := args.List.Items[0].Parts; len(title) == 1 && title[0].Class == Literal {
		b.name(unquote(b.src[args.Start+title[0].Start:args.Start+title[0].End]), Unique)
	}
}

// isCase reports whether the item's parts so far are the label of a case.
func (b *builder) isCase() bool {
	return b.ctx.kind == Block && b.colon == len(b.parts) && (b.token(0) == "case" || b.token(0) == "default" && b.colon == 2)
}

// cases is the part of a dialect that ends one case of a switch at the next.
type cases struct{}

func (cases) stops(b *builder, at int) bool {
	token := b.src[at:b.tokenEnd(at)]
	switch b.ctx.form {
	case clause:
		return token == "case" || token == "default"
	case constants:
		return token == ";"
	}
	return false
}

// describeCase names a case by its label. One that falls through belongs to the next.
func (b *builder) describeCase(fallsThrough bool) {
	label := b.colon - 1
	if arrow := b.index("->"); label < 0 {
		label = max(arrow, 1)
	}
	b.name(b.text(0, label), Unique)
	if fallsThrough {
		b.made.Flags |= Attached
	}
	if b.token(0) == "default" {
		b.made.Rank = RankLast
	}
}

// Leaves reports whether the item's last statement, or that of its last block, jumps away.
func (it *Item) Leaves() bool { return leaves(it.Parts) }

func leaves(parts []Part) bool {
	for _, p := range slices.Backward(parts) {
		if p.List != nil && p.List.Kind() == Block {
			last := codeBefore(p.List, len(p.List.Items))
			return last >= 0 && (p.List.Items[last].Rank == RankLast || leaves(p.List.Items[last].Parts))
		}
	}
	return false
}

// skip returns the index of the first part that is none of the words.
func (b *builder) skip(words string) int {
	i := 0
	for oneOf(b.token(i), words) {
		i++
	}
	return i
}

// annotationEnds reports whether the item is a whole "@name.more(…)" before next.
func (b *builder) annotationEnds(next lookahead) bool {
	if b.token(0) != "@" || len(b.parts) < 2 || b.token(1) == "interface" || b.ctx.separator != "" {
		return false
	}
	return b.token(-1) != "." && next.token != "." && (next.token != "(" || next.newline)
}

// bodyEnds reports whether a statement that ends with its body is over before next.
func (b *builder) bodyEnds(next lookahead) bool {
	return !oneOf(next.token, " ; . ?. ? , ") && (b.token(0) != "do" || next.token != "while")
}

func qualified(owner, name string) string {
	if owner == "" {
		return name
	}
	return owner + "." + name
}
