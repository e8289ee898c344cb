import torch
import torchvision

boxes = torch.ones(1, 4, device="cuda")
print(torchvision.ops.nms(boxes, boxes[:, 0], 0.5))
