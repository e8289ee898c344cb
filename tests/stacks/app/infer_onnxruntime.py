import onnxruntime
from onnxruntime.datasets import get_example

onnxruntime.preload_dlls()
session = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=["CUDAExecutionProvider"])
print(session.get_providers())
