package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/blang/semver/v4"
	"github.com/siderolabs/talos/pkg/machinery/extensions"
	"github.com/siderolabs/talos/pkg/machinery/extensions/services"
	"go.yaml.in/yaml/v4"
)

const serviceName = "hccmd"

func checkExtension(results *tally, directory string, newestMinor uint64) {
	check := fmt.Sprintf("the extension's manifest and layout, for 1.%d to 1.%d", oldestMinor, newestMinor)
	results.record(check, validateLayout(directory, newestMinor))
	for _, name := range []string{serviceName, serviceName + "-agent"} {
		results.record("the service spec of "+name, validateSpec(filepath.Join(directory, "rootfs/usr/local"), name))
	}
}

func validateLayout(directory string, newestMinor uint64) error {
	extension, err := extensions.Load(directory)
	if err != nil {
		return err
	}
	for minor := uint64(oldestMinor); minor <= newestMinor; minor++ {
		err := extension.Validate(
			extensions.WithValidateContents(),
			extensions.WithValidateConstraints(),
			extensions.WithTalosVersion(&semver.Version{Major: 1, Minor: minor}),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

func validateSpec(prefix, name string) error {
	file, err := os.Open(filepath.Join(prefix, "etc/containers", name+".yaml"))
	if err != nil {
		return err
	}
	defer file.Close()

	var spec services.Spec
	decoder := yaml.NewDecoder(file)
	// A misspelt key would otherwise be dropped without a word.
	decoder.KnownFields(true)
	if err := decoder.Decode(&spec); err != nil {
		return err
	}
	if err := spec.Validate(); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(prefix, "lib/containers", spec.Name, spec.Container.Entrypoint)); err != nil {
		return fmt.Errorf("the entrypoint is not in the container's root: %w", err)
	}
	return nil
}
