package githubtest

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// object is a JSON object.
type object map[string]any

func (o object) text(key string) string {
	text, _ := o[key].(string)
	return text
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

func canned(value any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, value) }
}

func (s *Server) addREST() {
	const runs = "/repos/{owner}/{name}/actions/runs/{id}"
	for route, handler := range map[string]http.HandlerFunc{
		"/graphql": s.graphQL,
		"/user":    canned(object{"login": "tester"}),
		"/repos/{owner}/{name}": func(w http.ResponseWriter, r *http.Request) {
			first, name := s.names(r.PathValue("owner") + "/" + r.PathValue("name"))
			reply(w, http.StatusOK, object{
				"id": RepositoryID(first), "full_name": name, "description": nil,
				"default_branch": s.defaultBranch(first), "temp_clone_token": Marker + "ToClone",
			})
		},
		"/repos/{owner}/{name}/actions/workflows/{id}": canned(object{"id": 1, "name": "CI"}),
		runs: func(w http.ResponseWriter, r *http.Request) {
			reply(w, http.StatusOK, object{
				"id": 1, "workflow_id": 1, "status": "completed", "conclusion": "success",
				"jobs_url": "https://" + r.Host + r.URL.Path + "/jobs",
			})
		},
		runs + "/jobs": canned(object{"total_count": 1, "jobs": []object{{
			"id": 1, "name": "build", "status": "completed", "conclusion": "success",
			"steps": []object{{"name": "test", "number": 1, "status": "completed", "conclusion": "success"}},
		}}}),
		runs + "/logs": http.RedirectHandler("https://logs.test/run.zip", http.StatusFound).ServeHTTP,
		"/": func(w http.ResponseWriter, r *http.Request) {
			reply(w, http.StatusOK, object{"path": r.URL.Path})
		},
	} {
		s.routes.HandleFunc("api.github.com"+route, guardAPI(handler))
		s.routes.HandleFunc("api."+DataResidency+route, guardAPI(handler))
		s.routes.HandleFunc("ghe.test/api/v3"+route, guardAPI(handler))
	}
	s.routes.HandleFunc("ghe.test/api/graphql", guardAPI(s.graphQL))
	s.routes.HandleFunc("logs.test/run.zip", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/zip")
		archive := zip.NewWriter(w)
		defer archive.Close()
		step, _ := archive.Create("build/1_test.txt")
		fmt.Fprintln(step, "all tests passed")
	})
	s.routes.HandleFunc("github.com/login/device/code", canned(object{
		"device_code": "device", "user_code": "ABCD-1234",
		"verification_uri": "https://github.com/login/device", "interval": 1, "expires_in": 900,
	}))
	s.routes.HandleFunc("github.com/login/oauth/access_token",
		canned(object{"access_token": DeviceToken, "token_type": "bearer"}))
}

// guardAPI lets a stranger read public repositories, and no more.
func guardAPI(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		public := r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/repos/") &&
			!strings.Contains(r.URL.Path, "/private")
		login := Login(r)
		if !slices.Contains([]string{"token", "device", "packages"}, login) && (login != "none" || !public) {
			reply(w, http.StatusUnauthorized, object{"message": "Bad credentials"})
			return
		}
		w.Header().Set("X-OAuth-Scopes", "gist, read:org, repo")
		next(w, r)
	}
}
