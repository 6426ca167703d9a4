package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

func TestFilesAreAttachedOnlyInScope(t *testing.T) {
	w, hub := githubWorld(t)
	w.Env = append(w.Env, "GH="+sandboxtest.Need(t, "gh"))
	hub.Handle("POST uploads.github.com/user-attachments/assets", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"url": "https://github.com/user-attachments/assets/1"}`)
	})
	w.Sh(t, `printf '\x89PNG\r\n\x1a\n' > shot.png; S gh issue create -t T -b B --attach shot.png`)
	mustContain(t, w.Try(t, `S $GH issue create -R o/b -t T -b B --attach shot.png`).Stderr,
		"attached only in a repository of the session")
	if uploads := strings.Count(hub.Log(), "user-attachments"); uploads > 1 {
		t.Errorf("%d uploads reached the server", uploads)
	}
}
