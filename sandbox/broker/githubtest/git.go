package githubtest

import (
	"bufio"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/textproto"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

func (s *Server) addGit() {
	for _, host := range []string{"github.com", "ghe.test", "forge.test"} {
		for route, handler := range map[string]http.HandlerFunc{
			"info/refs": s.backend, "git-upload-pack": s.backend, "git-receive-pack": s.backend,
			"info/lfs/objects/batch": lfsBatch, "info/lfs/store/{oid}": s.lfsObject,
			"info/lfs/locks/verify": func(w http.ResponseWriter, _ *http.Request) { reply(w, 200, object{}) },
		} {
			s.git.HandleFunc(host+"/{owner}/{name}/"+route, guardGit(handler))
		}
	}
}

func guardGit(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		open := !strings.HasPrefix(r.PathValue("name"), "private") && strings.Contains(r.RequestURI, "git-upload-pack")
		login := Login(r)
		known := login != "none" && login != "bad" && (login == "forge") == strings.HasPrefix(r.Host, "forge.test")
		if known || open && login == "none" {
			next(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="GitHub"`)
		http.Error(w, "Invalid username or token.", http.StatusUnauthorized)
	}
}

// backend runs git http-backend. net/http/cgi cannot, since it refuses chunked requests.
func (s *Server) backend(w http.ResponseWriter, r *http.Request) {
	asked := r.PathValue("owner") + "/" + strings.TrimSuffix(r.PathValue("name"), ".git")
	folder, _ := s.names(asked)
	path := strings.Replace(r.URL.Path, asked, folder, 1)
	cmd := exec.CommandContext(r.Context(), "git", "http-backend")
	cmd.Stdin = r.Body
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_PROJECT_ROOT=" + s.hub, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=tester",
		"REQUEST_METHOD=" + r.Method, "PATH_INFO=" + strings.ToLower(path), "QUERY_STRING=" + r.URL.RawQuery,
		"CONTENT_TYPE=" + r.Header.Get("Content-Type"), "HTTP_CONTENT_ENCODING=" + r.Header.Get("Content-Encoding"),
		"GIT_PROTOCOL=" + r.Header.Get("Git-Protocol"),
	}
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer func() { _ = cmd.Wait() }()
	_ = http.NewResponseController(w).EnableFullDuplex()
	body := bufio.NewReader(stdout)
	header, _ := textproto.NewReader(body).ReadMIMEHeader()
	maps.Copy(w.Header(), header)
	if code, _, ok := strings.Cut(header.Get("Status"), " "); ok {
		status, _ := strconv.Atoi(code)
		w.WriteHeader(status)
	}
	_, _ = io.Copy(w, body)
}

// lfsBatch hands the caller's credential back for the transfer, as GitLab does.
func lfsBatch(w http.ResponseWriter, r *http.Request) {
	var batch struct {
		Operation string
		Objects   []object
	}
	_ = json.NewDecoder(r.Body).Decode(&batch)
	for _, o := range batch.Objects {
		href := "https://" + r.Host + strings.TrimSuffix(r.URL.Path, "objects/batch") + "store/" + o.text("oid")
		o["actions"] = object{
			batch.Operation: object{"href": href, "header": object{"Authorization": r.Header.Get("Authorization")}},
		}
	}
	reply(w, http.StatusOK, object{"objects": batch.Objects})
}

func (s *Server) lfsObject(w http.ResponseWriter, r *http.Request) {
	path := filepath.Join(s.hub, "lfs-"+filepath.Base(r.PathValue("oid")))
	if r.Method != http.MethodPut {
		http.ServeFile(w, r, path)
	} else if data, err := io.ReadAll(r.Body); err != nil || os.WriteFile(path, data, 0o644) != nil {
		w.WriteHeader(http.StatusInternalServerError)
	}
}
