// Package linux confines a session with namespaces, and with Landlock and seccomp as a second wall.
package linux
