package githubtest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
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
		_, _ = w.Write(tarball())
	default:
		dist := object{
			"tarball": "https://npm.pkg.github.com/download/@o/lib/1.0.0/0123abcd",
			"shasum":  fmt.Sprintf("%x", sha1.Sum(tarball())),
		}
		reply(w, http.StatusOK, object{
			"name": "@o/lib", "dist-tags": object{"latest": "1.0.0"},
			"versions": object{"1.0.0": object{"name": "@o/lib", "version": "1.0.0", "dist": dist}},
		})
	}
}

func tarball() []byte {
	const manifest = `{"name":"@o/lib","version":"1.0.0"}`
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	_ = archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest))})
	fmt.Fprint(archive, manifest)
	archive.Close()
	compressed.Close()
	return data.Bytes()
}
