package githubtest

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// quirks are the ways in which a test has told the fake to be difficult.
type quirks struct {
	mu       sync.Mutex
	renamed  map[string]string // Former "owner/name" to the current one.
	failures []Failure
	lag      int
	expired  []string
}

// Failure is how the fake answers one of cplt's own queries in place of the data.
type Failure string

// The failures.
const (
	RateLimited    Failure = "rate-limit"      // 200, with an error of type RATE_LIMITED and no data.
	SecondaryLimit Failure = "secondary-limit" // 403, with Retry-After.
	BadGateway     Failure = "bad-gateway"     // 502, with a page of HTML.
)

// Rename gives a repository a new name. Its folder keeps the old one. As on GitHub,
// git and GraphQL take both names, and REST redirects the old one to /repositories/ID.
func (q *quirks) Rename(former, current string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.renamed == nil {
		q.renamed = map[string]string{}
	}
	q.renamed[former] = current
}

// Fail answers cplt's next queries with these failures, one each.
func (q *quirks) Fail(failures ...Failure) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.failures = append(q.failures, failures...)
}

// Lag hides each new pull request or issue from the first look-ups by id, as a replica that is behind does.
func (q *quirks) Lag(lookups int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lag = lookups
}

// Expire has a token refused from now on.
func (q *quirks) Expire(token string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.expired = append(q.expired, token)
}

func (q *quirks) isExpired(r *http.Request) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Contains(q.expired, secretOf(r))
}

func (q *quirks) lagging() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.lag
}

// names returns a repository's first and current name, given either or its number.
func (q *quirks) names(repo string) (first, current string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for former, current := range q.renamed {
		if strings.EqualFold(repo, former) || strings.EqualFold(repo, current) ||
			repo == fmt.Sprint(RepositoryID(former)) {
			return former, current
		}
	}
	return repo, repo
}

// RepositoryID is the number of a repository, by its first name.
func RepositoryID(repo string) uint32 { return crc32.ChecksumIEEE([]byte(strings.ToLower(repo))) >> 8 }

// fail answers with the next failure, if there is one.
func (q *quirks) fail(w http.ResponseWriter) (Failure, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.failures) == 0 {
		return "", false
	}
	failure := q.failures[0]
	q.failures = q.failures[1:]
	switch failure {
	case RateLimited:
		w.Header().Set("X-Ratelimit-Remaining", "0")
		w.Header().Set("X-Ratelimit-Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
		reply(w, http.StatusOK, object{
			"errors": []object{{"type": "RATE_LIMITED", "message": "API rate limit exceeded for user ID 1."}},
		})
	case SecondaryLimit:
		w.Header().Set("Retry-After", "1")
		reply(w, http.StatusForbidden, object{"message": "You have exceeded a secondary rate limit."})
	default:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusBadGateway)
		fmt.Fprintln(w, "<html><title>Unicorn!</title></html>")
	}
	return failure, true
}

// followRename redirects a REST call under a former name, and routes one by number under the current name.
func (q *quirks) followRename(w http.ResponseWriter, r *http.Request) (answered bool) {
	if rest, ok := strings.CutPrefix(r.URL.Path, "/repositories/"); ok {
		id, _, _ := strings.Cut(rest, "/")
		if _, current := q.names(id); current != id {
			r.URL.Path, r.URL.RawPath = "/repos/"+current+rest[len(id):], ""
		}
		return false
	}
	segments := strings.SplitN(r.URL.Path, "/", 5)
	if len(segments) < 4 || segments[1] != "repos" {
		return false
	}
	asked := segments[2] + "/" + segments[3]
	first, current := q.names(asked)
	if strings.EqualFold(asked, current) {
		return false
	}
	status := http.StatusTemporaryRedirect
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		status = http.StatusMovedPermanently
	}
	location := fmt.Sprint("https://", r.Host, "/repositories/",
		RepositoryID(first), strings.TrimPrefix(r.URL.RequestURI(), "/repos/"+asked))
	w.Header().Set("Location", location)
	reply(w, status, object{"message": "Moved Permanently", "url": location})
	return true
}
