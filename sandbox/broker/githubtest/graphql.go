package githubtest

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// resolver is a field that takes arguments.
type resolver = func(args object) any

// graphQL has no schema. It walks the query over plain objects, and a field that they lack is null.
func (s *Server) graphQL(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Query, OperationName string
		Variables            object
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	document, err := parser.ParseQuery(&ast.Source{Input: request.Query})
	if err != nil || document.Operations.ForName(request.OperationName) == nil {
		s.log(r, "invalid")
		reply(w, http.StatusOK, object{"errors": []object{{"message": "invalid query"}}})
		return
	}
	operation := document.Operations.ForName(request.OperationName)
	run := execution{document, request.Variables}
	fields, root := []string{string(operation.Operation)}, s.queries()
	for _, field := range run.fields(operation.SelectionSet, "") {
		fields = append(fields, field.Name)
		if operation.Operation == ast.Mutation {
			root[field.Name] = func(args object) any {
				input, _ := args["input"].(map[string]any)
				return s.mutate(field.Name, input)
			}
		}
	}
	s.log(r, fields...)
	s.mu.Lock()
	defer s.mu.Unlock()
	reply(w, http.StatusOK, object{"data": run.project(root, operation.SelectionSet)})
}

type execution struct {
	document  *ast.QueryDocument
	variables object
}

func (e execution) fields(set ast.SelectionSet, typeName string) (fields []*ast.Field) {
	applies := func(condition string) bool {
		return typeName == "" || slices.Contains([]string{"", typeName, "RepositoryNode", "Comment"}, condition)
	}
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			fields = append(fields, s)
		case *ast.InlineFragment:
			if applies(s.TypeCondition) {
				fields = append(fields, e.fields(s.SelectionSet, typeName)...)
			}
		case *ast.FragmentSpread:
			if fragment := e.document.Fragments.ForName(s.Name); fragment != nil && applies(fragment.TypeCondition) {
				fields = append(fields, e.fields(fragment.SelectionSet, typeName)...)
			}
		}
	}
	return fields
}

func (e execution) project(value any, set ast.SelectionSet) any {
	switch value := value.(type) {
	case []object:
		list := []any{}
		for _, element := range value {
			list = append(list, e.project(element, set))
		}
		return list
	case object:
		if value == nil {
			return nil
		}
		result := object{}
		for _, field := range e.fields(set, value.text("__typename")) {
			child := value[field.Name]
			if resolve, ok := child.(resolver); ok {
				args := object{}
				for _, argument := range field.Arguments {
					args[argument.Name], _ = argument.Value.Value(e.variables)
				}
				child = resolve(args)
			}
			result[field.Alias] = e.project(child, field.SelectionSet)
		}
		return result
	}
	return value
}
