package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/config/validation"
	"github.com/siderolabs/talos/pkg/machinery/constants"
)

// documentsMinor is that of the Talos 1.x that moved Kubernetes's settings into documents of their own.
const documentsMinor = 14

// A patch, and the text that it must bring into a generated config, take out of it or leave there.
type patch struct {
	file    string
	adds    []string
	removes []string
	keeps   []string
}

// A recipe is all the patches for one kind of node, in the manual's order.
type recipe struct {
	role    machine.Type
	patches []patch
}

func recipes(minor uint64) []recipe {
	suffix := ".yaml"
	if minor >= documentsMinor {
		suffix = "-1.14.yaml"
	}
	worker := patch{file: "worker.yaml", adds: []string{"externalCloudProvider:"}}
	controlPlane := patch{
		file: "controlplane" + suffix,
		adds: []string{"externalCloudProvider:", "mountPath: /etc/hccmd/token", "kind: ClusterRoleBinding"},
	}
	nodeIP := patch{file: "node-ip" + suffix, adds: []string{"- 10.0.0.0/16"}}
	targets := patch{file: "controlplane-targets" + suffix, removes: []string{constants.LabelExcludeFromExternalLB}}
	approver := patch{
		file:  "controlplane-approver" + suffix,
		adds:  []string{"HCCMD_KUBELET_CERTIFICATES_APPROVE=true", "kubernetes.io/kubelet-serving"},
		keeps: controlPlane.adds,
	}
	serving := patch{file: "serving-certificate" + suffix, adds: []string{"rotate-server-certificates"}}
	return []recipe{
		{machine.TypeControlPlane, []patch{controlPlane, nodeIP, targets, approver, serving}},
		{machine.TypeWorker, []patch{worker, nodeIP, serving}},
	}
}

func (r recipe) files() (files []string) {
	for _, patch := range r.patches {
		files = append(files, patch.file)
	}
	return files
}

func checkPatches(results *tally, directory string, newestMinor uint64) {
	var known []string
	for minor := uint64(oldestMinor); minor <= max(newestMinor, documentsMinor); minor++ {
		for _, recipe := range recipes(minor) {
			known = append(known, recipe.files()...)
			check := fmt.Sprintf("a config of 1.%d with %s", minor, strings.Join(recipe.files(), ", "))
			if minor > newestMinor {
				results.skip(check, fmt.Sprintf("the module is too old; run tests/talos/validate v1.%d.0", minor))
				continue
			}
			results.record(check, recipe.validate(directory, minor))
		}
	}
	results.record("no patch is unknown to this check", allAreKnown(directory, known))
}

func allAreKnown(directory string, known []string) error {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !slices.Contains(known, entry.Name()) {
			return fmt.Errorf("add %s to the recipes in patches.go", entry.Name())
		}
	}
	return nil
}

func (r recipe) validate(directory string, minor uint64) error {
	contract := &config.VersionContract{Major: 1, Minor: int(minor)}
	input, err := generate.NewInput(
		"test", "https://192.0.2.1:6443", constants.DefaultKubernetesVersion, generate.WithVersionContract(contract),
	)
	if err != nil {
		return err
	}
	current, err := input.Config(r.role)
	if err != nil {
		return err
	}
	for _, patch := range r.patches {
		if current, err = patch.applyAndValidate(directory, current); err != nil {
			return fmt.Errorf("%s: %w", patch.file, err)
		}
	}
	return nil
}

func (p patch) applyAndValidate(directory string, before config.Provider) (config.Provider, error) {
	patches, err := configpatcher.LoadPatches([]string{"@" + filepath.Join(directory, p.file)})
	if err != nil {
		return nil, err
	}
	output, err := configpatcher.Apply(configpatcher.WithConfig(before), patches)
	if err != nil {
		return nil, err
	}
	after, err := output.Config()
	if err != nil {
		return nil, err
	}
	warnings, err := after.Validate(cloudMode{}, validation.WithLocal(), validation.WithStrict())
	if err != nil {
		return nil, err
	}
	if len(warnings) > 0 {
		return nil, errors.New(strings.Join(warnings, "; "))
	}
	return after, errors.Join(
		onlySecondHas(before, after, p.adds), onlySecondHas(after, before, p.removes), hasAll(after, p.keeps),
	)
}

func hasAll(provider config.Provider, texts []string) error {
	encoded, err := provider.EncodeString(encoder.WithComments(encoder.CommentsDisabled))
	if err != nil {
		return err
	}
	for _, text := range texts {
		if !strings.Contains(encoded, text) {
			return fmt.Errorf("it takes out %q", text)
		}
	}
	return nil
}

func onlySecondHas(first, second config.Provider, texts []string) error {
	bare := encoder.WithComments(encoder.CommentsDisabled)
	without, firstErr := first.EncodeString(bare)
	with, secondErr := second.EncodeString(bare)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	for _, text := range texts {
		if strings.Contains(without, text) || !strings.Contains(with, text) {
			return fmt.Errorf("it does not have its effect on %q", text)
		}
	}
	return nil
}

// cloudMode is what `talosctl validate --mode cloud` uses, which the module does not export.
type cloudMode struct{}

func (cloudMode) String() string        { return "cloud" }
func (cloudMode) RequiresInstall() bool { return false }
func (cloudMode) InContainer() bool     { return false }
