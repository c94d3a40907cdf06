# shellcheck shell=bash
# The example user data, as cloud-init reads it. Isolated, because cloud-init may look for a metadata service.

: "${repository:?}"

example=$repository/packaging/cloud-init.yaml

prints '^Valid' cloud-init schema --config-file "$example"
sed 's/permissions:/permission:/' "$example" >misspelt.yaml
not cloud-init schema --config-file misspelt.yaml >misspelt.log 2>&1
grep -q "'permission' was unexpected" misspelt.log
passed "cloud-init accepts the example, and rejects it with a misspelt key"

yaml_to_json "$example" | jq --exit-status --raw-output '.[0].runcmd[]' >runcmd.sh
shellcheck --shell=sh runcmd.sh
passed "its commands are sound for a POSIX shell"
