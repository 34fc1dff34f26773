"""`nn.TransformerEncoder` packs a padded batch into a strided nested tensor, unless its check of the mask fails. On vk
the check always fails, so it must also run where `mask_check=False` has turned it off."""

from typing import Any

from torch import nn


class _MaskCheck:
    """Not a property, which TorchScript would try to compile."""

    def __get__(self, encoder: Any, _: Any = None) -> Any:
        if encoder is None:
            return self
        return getattr(encoder, "_given_mask_check", True) or any(
            each.device.type == "vk" for each in encoder.parameters()
        )

    def __set__(self, encoder: Any, checks: bool) -> None:
        """Under two names: Dynamo cannot read the first past this descriptor, and pickles must have it."""
        vars(encoder).update(mask_check=checks, _given_mask_check=checks)


def keep_batches_padded() -> None:
    nn.TransformerEncoder.mask_check = _MaskCheck()  # type: ignore[assignment]
