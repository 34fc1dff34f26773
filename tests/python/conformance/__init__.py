"""PyTorch's own tables of operators, modules and optimisers, run on "vk" against the CPU."""
