apiVersion: v1
kind: Pod
spec:
  automountServiceAccountToken: false  # an agent has no business with the cluster
  terminationGracePeriodSeconds: 5
  containers:
    - name: worker
      image: example.com/outlast-worker:latest
      command: [sleep, infinity]  # Outlast starts the worker with `kubectl exec`
      envFrom:
        - secretRef: { name: agent-login }
      resources:
        requests: { cpu: "1", memory: 2Gi }
