package credential

import (
	"slices"
	"strings"
)

// SplitGit parts the path of a git or LFS request into the repository and the endpoint.
func SplitGit(escaped string) (repository, endpoint string, ok bool) {
	segments := strings.Split(strings.ToLower(strings.TrimPrefix(escaped, "/")), "/")
	if slices.ContainsFunc(segments, isAmbiguous) {
		return "", "", false
	}
	// Some forges take git's password on their API too, where a file's name could end like an endpoint.
	root := slices.IndexFunc(segments, func(s string) bool { return s == "api" || s == "rest" || s == "_apis" })
	if root >= 0 && len(segments)-root > 4 && !strings.HasSuffix(segments[root+1], ".git") {
		return "", "", false
	}
	for _, end := range []string{"/info/refs", "/git-upload-pack", "/git-receive-pack"} {
		if repository, ok := strings.CutSuffix(escaped, end); ok && repository != "" {
			return repository, end[1:], true
		}
	}
	for _, lfs := range []string{".git/info/lfs/", ".git/gitlab-lfs/"} {
		if repository, rest, ok := strings.Cut(escaped, lfs); ok {
			return repository + ".git", "lfs/" + rest, true
		}
	}
	return "", "", false
}

// isAmbiguous reports whether a server might route on an escaped, lower-case segment as more than a name.
func isAmbiguous(segment string) bool {
	holds := func(part string) bool { return strings.Contains(segment, part) }
	return slices.Contains([]string{"", ".", "..", "-"}, segment) ||
		slices.ContainsFunc([]string{";", "%2e", "%2f", "%5c", "%25"}, holds)
}
