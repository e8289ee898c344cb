import torch
from xformers.ops import memory_efficient_attention

query = torch.ones(1, 8, 1, 64, device="cuda", dtype=torch.float16)
print(memory_efficient_attention(query, query, query).shape)
