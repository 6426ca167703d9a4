package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// Limits on a GraphQL document. gh's largest has about 600 tokens.
const (
	maxTokens = 20_000
	maxDepth  = 100
	maxValues = 100_000
)

// document is a GraphQL request in which no name is given twice, so that it has one reading.
type document struct {
	*ast.QueryDocument
	variables object
	fragments map[string]*ast.FragmentDefinition
	values    int      // How many have been read.
	literals  []string // Those that arguments has come across.
}

func parseDocument(body []byte) (*document, error) {
	var request object
	if err := json.Unmarshal(body, &request); err != nil {
		return nil, errors.New("the body is not a JSON object")
	}
	for key := range request {
		if key != "query" && key != "variables" && key != "operationName" {
			return nil, fmt.Errorf("the body has the unknown key %.40q", key)
		}
	}
	query, _ := request["query"].(string)
	variables, ok := request["variables"].(object)
	if text, isText := request["variables"].(string); isText {
		ok = json.Unmarshal([]byte(text), &variables) == nil
	}
	if !ok && request["variables"] != nil {
		return nil, errors.New("the variables are not a JSON object")
	}
	// Parsers disagree on whether these end a comment.
	stray := func(r rune) bool { return isControl(r) && r != '\n' && r != '\t' }
	if strings.ContainsFunc(strings.ReplaceAll(query, "\r\n", "\n"), stray) {
		return nil, errors.New("the query holds a control character")
	}
	parsed, err := parser.ParseQueryWithTokenLimit(&ast.Source{Name: "query", Input: query}, maxTokens)
	if err != nil {
		return nil, err
	}
	if len(parsed.Operations) == 0 {
		return nil, errors.New("the query has no operation")
	}
	d := &document{QueryDocument: parsed, variables: variables, fragments: map[string]*ast.FragmentDefinition{}}
	for _, fragment := range parsed.Fragments {
		if d.fragments[fragment.Name] != nil {
			return nil, errTwice
		}
		d.fragments[fragment.Name] = fragment
	}
	return d, nil
}

var errTwice = errors.New("a name is given twice")

// fields flattens a selection's fragments. Each is taken once, which also ends cycles.
func (d *document) fields(set ast.SelectionSet, seen map[string]bool) (fields []*ast.Field) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			fields = append(fields, s)
		case *ast.InlineFragment:
			fields = append(fields, d.fields(s.SelectionSet, seen)...)
		case *ast.FragmentSpread:
			if fragment := d.fragments[s.Name]; fragment != nil && !seen[s.Name] {
				seen[s.Name] = true
				fields = append(fields, d.fields(fragment.SelectionSet, seen)...)
			}
		}
	}
	return fields
}

// names lists every field that any operation selects, at any depth.
func (d *document) names() (names []string) {
	seen := map[string]bool{}
	var walk func(ast.SelectionSet)
	walk = func(set ast.SelectionSet) {
		for _, field := range d.fields(set, seen) {
			names = append(names, field.Name)
			walk(field.SelectionSet)
		}
	}
	for _, operation := range d.Operations {
		walk(operation.SelectionSet)
	}
	return names
}

// arguments gives a field's arguments, with variables and their defaults filled in.
func (d *document) arguments(operation *ast.OperationDefinition, field *ast.Field) (object, error) {
	all := &ast.Value{Kind: ast.ObjectValue}
	for _, argument := range field.Arguments {
		all.Children = append(all.Children, &ast.ChildValue{Name: argument.Name, Value: argument.Value})
	}
	value, err := d.value(operation, all, 0)
	arguments, _ := value.(object)
	return arguments, err
}

// value turns a GraphQL value into plain data. Numbers stay text, since no rule looks into them.
func (d *document) value(operation *ast.OperationDefinition, v *ast.Value, depth int) (any, error) {
	switch d.values++; {
	case depth > maxDepth:
		return nil, errors.New("a value is nested too deeply")
	case d.values > maxValues:
		return nil, errors.New("its variables expand to too much")
	case v == nil || v.Kind == ast.NullValue:
		return nil, nil
	case v.Kind == ast.Variable:
		if given, ok := d.variables[v.Raw]; ok {
			return given, nil
		}
		var fallback *ast.Value
		found := 0
		for _, definition := range operation.VariableDefinitions {
			if definition.Variable == v.Raw {
				fallback, found = definition.DefaultValue, found+1
			}
		}
		if found > 1 {
			return nil, errTwice
		}
		return d.value(operation, fallback, depth+1)
	case v.Kind == ast.ListValue:
		list := make([]any, len(v.Children))
		for i, child := range v.Children {
			var err error
			if list[i], err = d.value(operation, child.Value, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case v.Kind != ast.ObjectValue:
		d.literals = append(d.literals, v.Raw)
		return v.Raw, nil
	}
	result := object{}
	for _, child := range v.Children {
		if _, twice := result[child.Name]; twice {
			return nil, errTwice
		}
		var err error
		if result[child.Name], err = d.value(operation, child.Value, depth+1); err != nil {
			return nil, err
		}
	}
	return result, nil
}
