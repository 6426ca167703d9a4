package main

import (
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

// Commits are written as "<Unix time>-<hash>".
const (
	// exportedCommit is filled in by git archive: see .gitattributes.
	exportedCommit = "$Format:%ct-%H$"

	// unknownVersion is for a build that knows no commit. Launchers choose
	// features by the date, so it must not look older than this source.
	unknownVersion = "2027.01.01-000000-0000000"
)

// linkedCommit is set by the Makefile.
var linkedCommit string

// version returns the commit's time in UTC and its short hash.
func version() string {
	for _, commit := range []string{exportedCommit, linkedCommit, stampedCommit()} {
		seconds, hash, _ := strings.Cut(commit, "-")
		if unix, err := strconv.ParseInt(seconds, 10, 64); err == nil && len(hash) >= 7 {
			return time.Unix(unix, 0).UTC().Format("2006.01.02-150405-") + hash[:7]
		}
	}
	return unknownVersion
}

// stampedCommit returns the commit that a plain go build recorded, if any.
func stampedCommit() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	committed, err := time.Parse(time.RFC3339, settings["vcs.time"])
	if err != nil {
		return ""
	}
	return fmt.Sprint(committed.Unix(), "-", settings["vcs.revision"])
}

func printVersion() error {
	_, err := fmt.Println("cplt", version())
	return err
}
