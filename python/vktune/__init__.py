"""Autotuned Vulkan kernels. `import vktune.torch` adds the PyTorch device "vk"."""
