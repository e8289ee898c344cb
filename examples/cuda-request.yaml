# This pod asks for a node that offers CUDA 12.4 or later.
apiVersion: v1
kind: Pod
metadata:
  name: cuda-request
  annotations:
    cudagate.io/cuda: ">=12.4"
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  containers:
    - name: train
      image: docker.io/pytorch/pytorch:2.3.1-cuda12.1-cudnn8-runtime
      command: [python, -c, "import time, torch; print(torch.ones(2).cuda() * 2, flush=True); time.sleep(600)"]
      resources:
        limits:
          nvidia.com/gpu: 1
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists}
