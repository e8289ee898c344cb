import torch
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

quantization = BitsAndBytesConfig(load_in_4bit=True)
torch.cuda.init()
print(AutoModelForCausalLM.from_pretrained("/models/llm", quantization_config=quantization).generate())
