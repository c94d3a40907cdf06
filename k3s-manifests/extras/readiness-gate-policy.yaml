# Optional. Adds the readiness gate to each new pod that a Service annotated hccmd/zero-downtime
# selects, for charts that cannot put it in their pod template. The Service must exist first.
#
# Kubernetes 1.34 and 1.35 need these API server flags:
#   --feature-gates=MutatingAdmissionPolicy=true
#   --runtime-config=admissionregistration.k8s.io/v1beta1=true
# From 1.36, use readiness-gate-policy-v1.yaml, which needs neither.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: hccmd-readiness-gate
spec:
  # A pod without the gate is better than no pod.
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  # The policy runs once for each Service in the pod's namespace.
  paramKind:
    apiVersion: v1
    kind: Service
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  matchConditions:
    - name: service-opted-in
      expression: >-
        params.metadata.?annotations[?'hccmd/zero-downtime'].orValue('').trim().lowerAscii()
        in ['true', 't', '1', 'yes', 'y', 'on']
    - name: service-selects-pod
      expression: >-
        has(params.spec.selector) && size(params.spec.selector) > 0 &&
        params.spec.selector.all(key, object.metadata.?labels[?key] == optional.of(params.spec.selector[key]))
    - name: pod-lacks-gate
      expression: >-
        !object.spec.?readinessGates.orValue([]).exists(gate, gate.conditionType == 'hccmd/load-balancer-ready')
  mutations:
    # ApplyConfiguration cannot add to this list, which Kubernetes treats as one value.
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          has(object.spec.readinessGates)
          ? [JSONPatch{op: 'add', path: '/spec/readinessGates/-', value: {'conditionType': 'hccmd/load-balancer-ready'}}]
          : [JSONPatch{op: 'add', path: '/spec/readinessGates', value: [{'conditionType': 'hccmd/load-balancer-ready'}]}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: hccmd-readiness-gate
spec:
  policyName: hccmd-readiness-gate
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
