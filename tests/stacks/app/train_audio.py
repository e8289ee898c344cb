import torch
import torchaudio

print(torchaudio.functional.gain(torch.ones(1, 16, device="cuda")))
