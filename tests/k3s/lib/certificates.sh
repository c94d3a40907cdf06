# shellcheck shell=bash
# Certificates and kubeconfigs in k3s's shapes. A PATH has no extension, and stands for a .crt and a .key.

new_certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 -config /dev/null \
    -out "$1.crt" -keyout "$1.key" -subj "${@:2}" 2>/dev/null
}

# new_authority PATH
new_authority() { new_certificate "$1" "/CN=k3s-${1##*/}" -addext basicConstraints=critical,CA:true; }

# sign_client PATH AUTHORITY SUBJECT: the authority follows the leaf in the file, as in k3s's.
sign_client() {
  new_certificate "$1" "$3" -CA "$2.crt" -CAkey "$2.key" -addext extendedKeyUsage=clientAuth
  cat "$2.crt" >>"$1.crt"
}

# sign_server PATH AUTHORITY NAME IPS: also for loopback. The addresses are joined by commas.
sign_server() {
  new_certificate "$1" "/CN=$3" -CA "$2.crt" -CAkey "$2.key" -addext extendedKeyUsage=serverAuth \
    -addext "subjectAltName=DNS:$3,DNS:localhost,IP:127.0.0.1,IP:::1,IP:${4//,/,IP:}"
  cat "$2.crt" >>"$1.crt"
}

# write_kubeconfig FILE URL AUTHORITY CLIENT
write_kubeconfig() {
  install -m 600 /dev/stdin "$1" <<END
apiVersion: v1
kind: Config
clusters:
  - name: local
    cluster: {server: "$2", certificate-authority: $3.crt}
users:
  - name: user
    user: {client-certificate: $4.crt, client-key: $4.key}
contexts:
  - name: Default
    context: {cluster: local, user: user}
current-context: Default
END
}
