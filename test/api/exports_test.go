package api_test

import (
	"flag"
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite testdata/api.txt")

// export is one thing that a user of the library can name.
type export struct {
	// name starts with the package's, as in processor.Options.Home.
	name string
	kind string
	// typ and value may be nil.
	typ, value ast.Expr
	file       *ast.File
}

func (e export) String() string {
	line := e.name + " " + e.kind
	if _, declared := e.typ.(*ast.FuncType); declared && e.kind == "func" {
		line = e.name + " " + types.ExprString(e.typ)
	} else if e.typ != nil {
		line += " " + types.ExprString(e.typ)
	}
	if e.value != nil {
		line += " = " + types.ExprString(e.value)
	}
	return line
}

func exports(t *testing.T) (all []export) {
	t.Helper()
	packages := sources(t)
	for folder, files := range packages {
		if !strings.HasPrefix(folder, "pkg/") || strings.Contains(folder, "/internal") {
			continue
		}
		for _, file := range files {
			for _, each := range followAliases(declaredIn(file), packages) {
				if !slices.ContainsFunc(strings.Split(each.name, "."), func(part string) bool { return !token.IsExported(part) }) {
					each.name = strings.TrimPrefix(folder, "pkg/") + "." + each.name
					all = append(all, each)
				}
			}
		}
	}
	return all
}

// followAliases puts what an internal package declares, with its members, in the place of an alias of the same name.
func followAliases(declared []export, packages map[string][]*ast.File) (all []export) {
	for _, each := range declared {
		target, _ := each.value.(*ast.SelectorExpr)
		if target == nil || target.Sel.Name != each.name || internalFolder(target, each.file) == "" {
			all = append(all, each)
			continue
		}
		for _, file := range packages[internalFolder(target, each.file)] {
			for _, inner := range declaredIn(file) {
				if inner.name == each.name || strings.HasPrefix(inner.name, each.name+".") {
					all = append(all, inner)
				}
			}
		}
	}
	return all
}

// internalFolder returns the folder of the package that name comes from, if that is internal.
func internalFolder(name *ast.SelectorExpr, file *ast.File) string {
	for _, spec := range file.Imports {
		known := path.Base(importPath(spec))
		if spec.Name != nil {
			known = spec.Name.Name
		}
		if known == types.ExprString(name.X) && strings.Contains(importPath(spec), "/internal/") {
			return strings.TrimPrefix(importPath(spec), module)
		}
	}
	return ""
}

func declaredIn(file *ast.File) (all []export) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			function := export{name: decl.Name.Name, kind: "func", typ: decl.Type}
			if decl.Recv != nil {
				receiver := types.ExprString(decl.Recv.List[0].Type)
				function.name, function.kind = strings.TrimPrefix(receiver, "*")+"."+function.name, "method of "+receiver
			}
			all = append(all, function)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					all = append(all, typeAndMembers(spec)...)
				case *ast.ValueSpec:
					for i, name := range spec.Names {
						value := export{name: name.Name, kind: decl.Tok.String(), typ: spec.Type}
						if decl.Tok == token.CONST && i < len(spec.Values) {
							value.value = spec.Values[i]
						}
						all = append(all, value)
					}
				}
			}
		}
	}
	for i := range all {
		all[i].file = file
	}
	return all
}

func typeAndMembers(spec *ast.TypeSpec) []export {
	if spec.Assign.IsValid() {
		return []export{{name: spec.Name.Name, kind: "alias", typ: spec.Type, value: spec.Type}}
	}
	var members *ast.FieldList
	kind, memberKind := "struct", "field"
	switch typ := spec.Type.(type) {
	case *ast.StructType:
		members = typ.Fields
	case *ast.InterfaceType:
		members, kind, memberKind = typ.Methods, "interface", "required method"
	default:
		return []export{{name: spec.Name.Name, kind: "type", typ: typ}}
	}
	all := []export{{name: spec.Name.Name, kind: kind}}
	for _, member := range members.List {
		if len(member.Names) == 0 {
			all = append(all, export{name: spec.Name.Name, kind: "embeds", typ: member.Type})
		}
		for _, name := range member.Names {
			all = append(all, export{name: spec.Name.Name + "." + name.Name, kind: memberKind, typ: member.Type})
		}
	}
	return all
}

func TestExportsChangeOnlyOnPurpose(t *testing.T) {
	const golden = "testdata/api.txt"
	var now []string
	for _, each := range exports(t) {
		now = append(now, each.String()+"\n")
	}
	slices.Sort(now)
	if *update {
		if err := os.WriteFile(golden, []byte(strings.Join(now, "")), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	listed := slices.Collect(strings.Lines(string(text)))
	for _, line := range listed {
		if !slices.Contains(now, line) {
			t.Errorf("gone or changed; unless docs/go-api.md or an example shows it, run this test with -update: %s", line)
		}
	}
	for _, line := range now {
		if !slices.Contains(listed, line) {
			t.Errorf("new; if it cannot be under internal/, run this test with -update: %s", line)
		}
	}
}

func TestExportsUseOnlyTypesThatUsersCanName(t *testing.T) {
	all := exports(t)
	for _, each := range all {
		// Task is opaque: the type below it has no exported field.
		if each.typ == nil || each.name == "phases.Task" {
			continue
		}
		exported := func(name string) bool {
			pkg, _, _ := strings.Cut(each.name, ".")
			return slices.ContainsFunc(all, func(other export) bool { return other.name == pkg+"."+name })
		}
		for _, hidden := range hiddenTypes(each.typ, each.file, exported) {
			t.Errorf("%s uses %s", each.name, hidden)
		}
	}
}

// hiddenTypes returns the unexported and internal types in an expression.
func hiddenTypes(typ ast.Expr, file *ast.File, exported func(string) bool) (hidden []string) {
	ast.Inspect(typ, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			hidden = append(hidden, hiddenTypes(node.Type, file, exported)...)
			return false
		case *ast.SelectorExpr:
			if internalFolder(node, file) != "" {
				hidden = append(hidden, types.ExprString(node))
			}
			return false
		case *ast.Ident:
			if !exported(node.Name) && types.Universe.Lookup(node.Name) == nil {
				hidden = append(hidden, node.Name)
			}
		}
		return true
	})
	return hidden
}
