import ctranslate2
from faster_whisper import WhisperModel

if ctranslate2.get_cuda_device_count() == 0:
    raise SystemExit("no CUDA device")
print(WhisperModel("/models/whisper", device="cuda").transcribe("/data/audio.mp3"))
