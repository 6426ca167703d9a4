package policy

// AgentRow describes a program that cplt can run. The built-in rows and [agents.NAME] have the same fields.
// A path may start with ~, $NAME or ${NAME:-default}. The shims' snapshot holds only what they read.
type AgentRow struct {
	Name     string   `toml:"-" json:"-"`
	Aliases  []string `toml:"aliases" json:"-"`
	Binaries []string `toml:"binaries" json:"-"`
	Install  string   `toml:"install" json:"-"` // The command that installs it.
	Detect   bool     `toml:"detect" json:"-"`  // Picked when no agent is named.
	Aliased  bool     `toml:"-" json:"-"`       // --shell-setup gives it an alias even before it is installed.

	Hosts       []string `toml:"hosts" json:",omitempty"`
	Credentials []string `toml:"credentials" json:"-"` // Rows of the credential table.

	Folders []AgentFolder `toml:"folders" json:"-"`
	Reads   []string      `toml:"reads" json:"-"` // Files that it is shown as they are, but for their credentials.

	PassEnv []string          `toml:"pass_env" json:",omitempty"` // Names, or starts of names.
	SetEnv  []string          `toml:"set_env" json:"-"`           // NAME=value. A value may be a path.
	Args    []string          `toml:"args" json:"-"`              // They come before the user's.
	Rewrite map[string]string `toml:"rewrite" json:"-"`           // Arguments of the user's that cannot work inside.
	Resume  Resume            `toml:"resume" json:"-"`

	// A variable that lists folders of instructions, with commas.
	InstructionDirs string `toml:"instruction_dirs" json:"-"`
	// A variable that holds JSON with a list of "instructions".
	InlineConfig string `toml:"inline_config" json:"-"`

	// Setup is a shell script that runs inside before the agent. $1 is the host
	// of GitHub's cloud that applies, $2 a stand-in for gh's login, and $3 the agent.
	Setup string `toml:"setup" json:"-"`

	// KeychainToken names the item in a Mac's Keychain that holds the value of a credential's variable.
	KeychainToken map[string]string `toml:"-" json:"-"`

	DropsGitHelpers bool `toml:"drops_git_helpers" json:"-"` // Its shell tool adds an empty credential.helper.

	Server OwnServer `toml:"-" json:"-"`

	// Older is the row of an earlier version, whose program has the text Marker in it.
	Older  *AgentRow `toml:"-" json:"-"`
	Marker string    `toml:"-" json:"-"`
}

// OwnServer is for an agent that would reach a server of its own on a random port, which a session without
// its own network keeps closed. cplt then starts that server on a port that it has opened. "{}" stands for the port.
type OwnServer struct {
	Serve    []string // The arguments that start it. It prints a line when it is ready.
	Join     string   // The argument that has the agent use it. Setup finds it in $CPLT_JOIN.
	Password string   // The variable that gives both their password.
	Without  []string // Arguments with which the agent cannot join one.
}

// Resume spells cplt's resume flags in an agent's words. "{}" stands for the
// value, and a flag with no spelling is dropped.
type Resume struct {
	Pick     []string `toml:"pick"`
	ByID     []string `toml:"by_id"`
	Continue []string `toml:"continue"`
	Name     []string `toml:"name"`
	Remote   []string `toml:"remote"`
}

// AgentFolder is a folder of the agent's on the host. A session finds one of its repository's in that place,
// which holds what is listed here and whatever the agent has written. Names are relative to it, and may be patterns.
type AgentFolder struct {
	Path     string `toml:"path"`
	Variable string `toml:"variable"` // Names it to the agent.
	Optional bool   `toml:"optional"` // Left out where the host has none.
	Kept     bool   `toml:"kept"`     // It may hold the only copy of a conversation, so it is never cleared.

	Settings []string          `toml:"settings"` // Copied in. A change is reported, and undone.
	Seeds    []string          `toml:"seeds"`    // Copied in. A change lasts until the host's changes.
	Files    []AgentFile       `toml:"files"`
	Written  map[string]string `toml:"written"` // Files that every session starts with.
	Note     []string          `toml:"note"`    // Files that get the note: the last, and each other that the host has.

	Conversations Conversations `toml:"conversations"`
	Database      Database      `toml:"-"`
}

// Database is an SQLite file with OpenCode's tables, of which one project's conversations are copied both ways.
type Database struct {
	Name    string
	Earlier []string // Where version 1 of cplt kept the conversations of all sessions.
}

// AgentFile is a JSON, TOML or .env file that may hold credentials. Its keys are JSON pointers.
type AgentFile struct {
	Name string `toml:"name"`
	From string `toml:"from"` // The host's, if it lies outside the folder.

	Keychain string `toml:"-"` // The item that holds the file's content on a Mac.

	Saved    []string `toml:"saved"`    // Keys that come back, if they hold one plain value.
	Identity []string `toml:"identity"` // Keys that say who is logged in. They come back if they name no other host.
	Tokens   []string `toml:"tokens"`   // Objects of GitHub tokens, by "https://HOST:USER".
	Login    bool     `toml:"login"`    // A login of one of the agent's credentials comes back.
	Noted    []string `toml:"noted"`    // Keys whose change is reported. A part may be *.

	Shell     string   `toml:"shell"`      // The key that names its shell, where it would not take the one on PATH.
	Off       []string `toml:"off"`        // Switches that are false inside.
	Withheld  []string `toml:"withheld"`   // Keys that are left out.
	ByProject []string `toml:"by_project"` // Objects by folder, of which other projects' are left out.
}

// HoldsLogin reports whether the agent keeps a login in the file.
func (f AgentFile) HoldsLogin() bool { return f.Login || f.Tokens != nil }

// Conversations says which of a folder's files are one project's conversations. They are copied both ways.
type Conversations struct {
	// Path is a pattern for each conversation's file or folder. In it, {dashed} or {flat} is its project's folder with
	// a dash for each character that is no letter or digit, or for each slash. A file brings its namesake folder.
	Path  string   `toml:"path"`
	Files []string `toml:"files"` // What counts of a folder. The first names the project.
	Key   string   `toml:"key"`   // Where JSON lines or YAML name the project. Empty means the whole file.

	// Masked are the JSON strings, keys or values, by which a resumed conversation would get a session's permissions.
	Masked []string `toml:"masked"`

	// Index is a shell script that has the agent, $3, list the conversations that are new to it. It runs on both sides.
	// Inside, the file Unindexed in the folder says that it is due.
	Index string `toml:"-"`
}

// Unindexed marks a session's folder into which conversations have been copied.
const Unindexed = ".cplt-unindexed"
