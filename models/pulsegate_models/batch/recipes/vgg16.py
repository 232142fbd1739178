"""The convolutions of VGG16, with the weights that it learnt on ImageNet."""

import os
from functools import cache

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from torch import nn

from pulsegate_models.batch.recipe import Features

_REPOSITORY, _REVISION = "timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
_BLOCKS = ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3))  # channels, and convolutions
_SIDE = 224
_MEAN, _DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
_IMAGES_AT_ONCE = 4


@torch.inference_mode()
def column_features(images: NDArray[np.floating]) -> Features:
    """From [image, row, column, RGB in 0..1] to [image, 7 columns, 512], pooled over the rows."""
    found = []
    for batch in torch.split(torch.from_numpy(images).float().permute(0, 3, 1, 2), _IMAGES_AT_ONCE):
        batch = (nn.functional.interpolate(batch, _SIDE, mode="bilinear") - _MEAN) / _DEVIATION
        found.append(_network()(batch).mean(dim=2).transpose(1, 2))
    return torch.cat(found).contiguous().numpy()


@cache
def _network() -> nn.Module:
    layers, inputs = nn.Sequential(), 3
    for channels, convolutions in _BLOCKS:
        for _ in range(convolutions):
            layers.extend([nn.Conv2d(inputs, channels, 3, padding=1), nn.ReLU(inplace=True)])
            inputs = channels
        layers.append(nn.MaxPool2d(2))
    try:
        path = os.environ.get("PULSEGATE_VGG16") or hf_hub_download(
            _REPOSITORY, "model.safetensors", revision=_REVISION
        )
        with safe_open(path, "pt") as file:
            names = layers.state_dict()
            layers.load_state_dict({name: file.get_tensor(f"features.{name}") for name in names})
    except (OSError, SafetensorError) as error:
        raise OSError(  # not BadInput, which would pass for one recording's fault
            f"VGG16's weights cannot be loaded ({error}); "
            f"set PULSEGATE_VGG16 to a copy of model.safetensors from {_REPOSITORY}"
        ) from error
    return layers.to(memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
