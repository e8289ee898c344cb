# This torch has no code for the A100 or any later GPU.
apiVersion: v1
kind: Pod
metadata:
  name: old-torch
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  containers:
    - name: train
      image: docker.io/pytorch/pytorch:1.6.0-cuda10.1-cudnn7-runtime
      command: [python, -c, "import time, torch; print(torch.ones(2).cuda() * 2, flush=True); time.sleep(600)"]
      resources:
        limits:
          nvidia.com/gpu: 1
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists}
