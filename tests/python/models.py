"""Real architectures at small sizes. Each gives the model, its inputs, and how to find its output and its loss."""

import torch
import torch.nn.functional as F
import torchvision
import transformers
from torch import nn


def classifier(model, size):
    def run(model, images, labels):
        logits = model(images)
        return logits, F.cross_entropy(logits, labels)

    return model, {"images": torch.randn(4, 3, size, size), "labels": torch.tensor([1, 0, 3, 9])}, run


def resnet():
    block = torchvision.models.resnet.Bottleneck
    return classifier(torchvision.models.ResNet(block, [1, 1, 1, 1], num_classes=10, width_per_group=8), 64)


def mobilenet_v2():
    blocks = [[1, 8, 1, 1], [6, 16, 2, 2]]
    return classifier(torchvision.models.MobileNetV2(10, 0.5, blocks, dropout=0), 32)


def vit():
    model = torchvision.models.VisionTransformer(32, 8, 2, 2, 32, 64, num_classes=10)
    nn.init.normal_(model.heads.head.weight, std=0.1)
    return classifier(model, 32)


def run_transformer(model, **inputs):
    result = model(**inputs)
    return result.logits, result.loss


def padded_tokens():
    tokens, mask = torch.randint(3, 100, (2, 12)), torch.ones(2, 12, dtype=torch.long)
    mask[1, 9:] = 0
    return {"input_ids": tokens, "attention_mask": mask, "labels": tokens.masked_fill(mask == 0, -100)}


SIZES = {
    "vocab_size": 100,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
SPECIAL_TOKENS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def bert():
    config = transformers.BertConfig(**SIZES, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    inputs = padded_tokens() | {"labels": torch.tensor([0, 1])}
    return transformers.BertForSequenceClassification(config), inputs, run_transformer


def gpt2():
    config = transformers.GPT2Config(
        vocab_size=100, n_embd=32, n_layer=2, n_head=4, resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, **SPECIAL_TOKENS
    )
    return transformers.GPT2LMHeadModel(config), padded_tokens(), run_transformer


def llama():
    config = transformers.LlamaConfig(**SIZES, **SPECIAL_TOKENS, num_key_value_heads=2)
    tokens = torch.randint(3, 100, (2, 12))
    return transformers.LlamaForCausalLM(config), {"input_ids": tokens, "labels": tokens}, run_transformer


def whisper():
    sizes = {"layers": 1, "attention_heads": 4, "ffn_dim": 64}
    sides = {f"{side}_{key}": value for side in ("encoder", "decoder") for key, value in sizes.items()}
    config = transformers.WhisperConfig(
        vocab_size=100,
        num_mel_bins=16,
        d_model=32,
        max_source_positions=20,
        decoder_start_token_id=1,
        **sides,
        **SPECIAL_TOKENS,
    )
    inputs = {"input_features": torch.randn(2, 16, 40), "labels": torch.randint(3, 100, (2, 7))}
    return transformers.WhisperForConditionalGeneration(config), inputs, run_transformer


class UNet(nn.Module):
    def __init__(self):
        super().__init__()

        def block(inputs, outputs):
            return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.GroupNorm(4, outputs), nn.SiLU())

        self.down = nn.ModuleList([block(3, 8), block(8, 16), block(16, 16)])
        self.rise = nn.ConvTranspose2d(16, 16, 2, stride=2)
        self.up = nn.ModuleList([block(32, 8), block(16, 8)])
        self.head = nn.Conv2d(8, 3, 1)

    def forward(self, images):
        top = self.down[0](images)
        middle = self.down[1](F.max_pool2d(top, 2))
        bottom = self.down[2](F.max_pool2d(middle, 2))
        middle = self.up[0](torch.cat([self.rise(bottom), middle], 1))
        return self.head(self.up[1](torch.cat([F.interpolate(middle, scale_factor=2, mode="bilinear"), top], 1)))


def unet():
    def run(model, images, targets):
        output = model(images)
        return output, F.mse_loss(output, targets)

    return UNet(), {"images": torch.randn(2, 3, 16, 16), "targets": torch.randn(2, 3, 16, 16)}, run


def lstm():
    def run(model, tokens):
        logits = model[2](model[1](model[0](tokens[:-1]))[0])
        return logits, F.cross_entropy(logits.flatten(0, 1), tokens[1:].flatten())

    model = nn.ModuleList([nn.Embedding(50, 16), nn.LSTM(16, 24, 2), nn.Linear(24, 50)])
    return model, {"tokens": torch.randint(50, (8, 3))}, run


ALL = [resnet, mobilenet_v2, vit, bert, gpt2, llama, whisper, unet, lstm]
