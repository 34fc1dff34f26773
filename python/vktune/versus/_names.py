"""The built-in models, for the processes that must not import PyTorch."""

TRAINED = ("resnet50", "bert-base", "gpt2")
MODELS = (*TRAINED, "mobilenet_v2", "vit-b16", "gpt2-decode", "gpt2-generate")
SMALL_CALLS = "calls"
GENERATED_TOKENS = 32
