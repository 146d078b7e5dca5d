apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: outlast, namespace: agents }
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]  # kubectl uses one for SPDY and the other for WebSockets
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: outlast, namespace: agents }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: outlast }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: developers }
