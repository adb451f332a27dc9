package render

import (
	"fmt"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
)

// text/template has no way to watch lookups and calls, so the tree is rewritten to make them
// through hooks: {{ .a.b | quote }} becomes {{ _field 0 . | _call 1 | _print 2 }}, where the
// numbers are sites.
const (
	hookField = "_field"
	hookCall  = "_call"
	hookPrint = "_print"
	hookRange = "_range"
	hookEnter = "_enter"
)

func (r *renderer) hooks() template.FuncMap {
	at := func(hook func(site, []any) (any, error)) func(int, ...any) (any, error) {
		return func(i int, args ...any) (any, error) { return hook(r.sites[i], args) }
	}
	return template.FuncMap{
		hookField: at(r.field), hookCall: at(r.call), hookPrint: at(r.print), hookRange: at(r.loop), hookEnter: at(r.enter),
	}
}

// site is a place in the template, as its author wrote it.
type site struct {
	pos      parse.Pos
	source   string
	function string
	fields   []string
	tested   bool // it is part of a condition
}

func (r *renderer) errorAt(s site, format string, args ...any) *Error {
	return &Error{r.file, 1 + strings.Count(r.text[:s.pos], "\n"), fmt.Sprintf(format, args...)}
}

func siteOf(n parse.Node) site {
	const limit = 120
	source := n.String()
	if len(source) > limit {
		source = fmt.Sprintf("%.*s...", limit, source)
	}
	return site{pos: n.Position(), source: source}
}

// hook returns a command that calls a hook for a site.
func (r *renderer) hook(name string, s site, args ...parse.Node) *parse.CommandNode {
	r.sites = append(r.sites, s)
	index := len(r.sites) - 1
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: s.pos, Args: append([]parse.Node{
		parse.NewIdentifier(name).SetPos(s.pos),
		&parse.NumberNode{NodeType: parse.NodeNumber, Pos: s.pos, IsInt: true, Int64: int64(index), Text: fmt.Sprint(index)},
	}, args...)}
}

func pipeOf(commands ...*parse.CommandNode) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Cmds: commands}
}

func (r *renderer) rewriteList(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			s := siteOf(n.Pipe)
			r.rewritePipe(n.Pipe, false)
			if len(n.Pipe.Decl) == 0 {
				n.Pipe.Cmds = append(n.Pipe.Cmds, r.hook(hookPrint, s))
			}
		case *parse.IfNode:
			r.rewriteBranch(&n.BranchNode)
		case *parse.WithNode:
			r.rewriteBranch(&n.BranchNode)
		case *parse.RangeNode:
			s := siteOf(n.Pipe)
			r.rewriteBranch(&n.BranchNode)
			n.Pipe.Cmds = append(n.Pipe.Cmds, r.hook(hookRange, s))
		case *parse.TemplateNode:
			if n.Pipe == nil {
				n.Pipe = pipeOf()
			}
			r.rewritePipe(n.Pipe, false)
			n.Pipe.Cmds = append(n.Pipe.Cmds, r.hook(hookEnter, site{pos: n.Pos}))
		}
	}
}

func (r *renderer) rewriteBranch(n *parse.BranchNode) {
	r.rewritePipe(n.Pipe, true)
	r.rewriteList(n.List)
	r.rewriteList(n.ElseList)
}

func (r *renderer) rewritePipe(pipe *parse.PipeNode, tested bool) {
	for i, command := range pipe.Cmds {
		pipe.Cmds[i] = r.rewriteCommand(command, tested)
	}
}

func (r *renderer) rewriteCommand(command *parse.CommandNode, tested bool) *parse.CommandNode {
	s, args := siteOf(command), command.Args[1:]
	if name, ok := command.Args[0].(*parse.IdentifierNode); ok {
		s.function = name.Ident
	}
	// These stay text/template's own, which stop at the first argument that decides.
	logical := slices.Contains([]string{"and", "or", "not"}, s.function)
	s.tested = tested || logical
	for i, arg := range args {
		args[i] = r.rewriteOperand(arg, s.tested)
	}
	var receiver parse.Node
	switch n := command.Args[0].(type) {
	case *parse.IdentifierNode:
		if !logical {
			return r.hook(hookCall, s, args...)
		}
	case *parse.PipeNode:
		r.rewritePipe(n, tested)
	case *parse.FieldNode:
		receiver, s.fields = &parse.DotNode{NodeType: parse.NodeDot, Pos: n.Pos}, n.Ident
	case *parse.VariableNode:
		receiver, s.fields = &parse.VariableNode{NodeType: parse.NodeVariable, Pos: n.Pos, Ident: n.Ident[:1]}, n.Ident[1:]
	case *parse.ChainNode:
		receiver, s.fields = r.rewriteOperand(n.Node, tested), n.Field
	}
	if len(s.fields) == 0 {
		return command
	}
	return r.hook(hookField, s, append([]parse.Node{receiver}, args...)...)
}

func (r *renderer) rewriteOperand(operand parse.Node, tested bool) parse.Node {
	switch n := operand.(type) {
	case *parse.PipeNode:
		r.rewritePipe(n, tested)
	case *parse.IdentifierNode, *parse.FieldNode, *parse.VariableNode, *parse.ChainNode:
		return pipeOf(r.rewriteCommand(&parse.CommandNode{NodeType: parse.NodeCommand, Pos: n.Position(), Args: []parse.Node{n}}, tested))
	}
	return operand
}
