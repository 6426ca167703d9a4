package main

import _ "cplt/shims" // Takes over when cplt runs as git, gh, npm or a shell.
