// Command validate puts the extension and the patches before Talos's own code.
// tests/talos/validate runs it.
package main

import (
	"fmt"
	"os"

	"github.com/blang/semver/v4"
	"github.com/siderolabs/talos/pkg/machinery/version"
)

// oldestMinor is that of the first Talos 1.x that the extension supports.
const oldestMinor = 10

type tally struct{ passed, failed, skipped int }

func (t *tally) record(check string, err error) {
	if err != nil {
		t.failed++
		fmt.Printf("FAILED: %s: %v\n", check, err)
		return
	}
	t.passed++
	fmt.Printf("ok: %s\n", check)
}

func (t *tally) skip(check, reason string) {
	t.skipped++
	fmt.Printf("NOT CHECKED: %s: %s\n", check, reason)
}

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: validate EXTENSION_DIRECTORY PATCH_DIRECTORY")
		os.Exit(2)
	}
	module, err := semver.ParseTolerant(version.Tag)
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot read the version of Talos's module: %v\n", err)
		os.Exit(2)
	}
	fmt.Printf("Talos's module is at %s\n", version.Tag)

	var results tally
	checkExtension(&results, os.Args[1], module.Minor)
	checkPatches(&results, os.Args[2], module.Minor)

	fmt.Printf("%d passed, %d failed, %d skipped\n", results.passed, results.failed, results.skipped)
	if results.failed > 0 {
		os.Exit(1)
	}
}
