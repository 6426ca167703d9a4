package main

import (
	"fmt"
	"os"
	"strings"
)

// parentName is the name of the program that started cplt.
func parentName() string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", os.Getppid()))
	return strings.TrimSpace(string(name))
}
