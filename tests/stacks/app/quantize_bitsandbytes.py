import bitsandbytes
import torch

print(bitsandbytes.functional.quantize_4bit(torch.ones(64, device="cuda")))
