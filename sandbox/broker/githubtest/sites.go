package githubtest

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
)

func (s *Server) addSites() {
	s.routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, "hello from", r.Host) })
	s.routes.HandleFunc("npm.pkg.github.com/", registry)
}

// registry has one private npm package, @o/lib 1.0.0.
func registry(w http.ResponseWriter, r *http.Request) {
	switch login := Login(r); {
	case login != "packages" && login != "token":
		reply(w, http.StatusUnauthorized, object{"error": "authentication token not provided"})
	case strings.HasPrefix(r.URL.Path, "/download/"):
		const manifest = `{"name":"@o/lib","version":"1.0.0"}`
		w.Header().Set("Content-Type", "application/octet-stream")
		compressed := gzip.NewWriter(w)
		defer compressed.Close()
		archive := tar.NewWriter(compressed)
		defer archive.Close()
		_ = archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest))})
		fmt.Fprint(archive, manifest)
	default:
		reply(w, http.StatusOK, object{"name": "@o/lib", "dist-tags": object{"latest": "1.0.0"}, "versions": object{"1.0.0": object{
			"name": "@o/lib", "version": "1.0.0", "dist": object{"tarball": "https://npm.pkg.github.com/download/@o/lib/1.0.0/0123abcd"},
		}}})
	}
}
