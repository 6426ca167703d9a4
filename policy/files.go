package policy

// Access is what a grant lets the agent do with a path and all below it.
type Access uint8

// Every grant includes Read.
const (
	Read    Access = 1 << iota
	Write          // Create, change and remove.
	Load           // Map as a library.
	Exec           // Run as a program.
	Connect        // Connect to a Unix socket of the host.
)

// Has reports whether a includes all of want.
func (a Access) Has(want Access) bool { return a&want == want }

// Grant opens a path. The grant on the longest matching path decides, so one
// with no Access withholds a part of a wider one.
type Grant struct {
	Path   string
	Access Access
	Rule   string // The config key behind it, or the name of a built-in rule.
	Create bool   // A folder that is made on the host when missing.
}

// Deny is a deny.paths entry. It beats every grant.
type Deny struct {
	Pattern string // An absolute doublestar pattern; literal parts are escaped.
	Entry   string // As the user wrote it.
}

// Files is the agent's view of the file system.
type Files struct {
	Grants []Grant
	Deny   []Deny
}
