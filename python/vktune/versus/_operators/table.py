"""The whole table, and the operators that have no row."""

from vktune.versus._operators import elementwise, images, layers, selecting

GROUPS = {
    "pointwise": elementwise.POINTWISE,
    "lists": elementwise.LISTS,
    "copies": elementwise.COPIES,
    "random": elementwise.RANDOM,
    "reductions": selecting.REDUCTIONS,
    "sorting": selecting.SORTING,
    "compaction": selecting.COMPACTION,
    "indexing": selecting.INDEXING,
    "windows": images.WINDOWS,
    "detection": images.DETECTION,
    "products": layers.PRODUCTS,
    "convolutions": layers.CONVOLUTIONS,
    "attention": layers.ATTENTION,
    "norms": layers.NORMS,
    "recurrences": layers.RECURRENCES,
    "losses": layers.LOSSES,
}

UNTIMED = {
    "It launches nothing": """_efficientzerotensor _fused_sdp_choice _has_compatible_shallow_copy_type _reshape_alias
        as_strided empty empty_strided is_set_to record_stream resize_ set_ view view_as_complex view_as_real""",
    "It handles one number, as `--calls` does": "_amp_update_scale_ _assert_async _local_scalar_dense",
    "It only raises an error, as the device has no sparse, quantised or strided nested tensors": """
        _empty_affine_quantized _empty_per_channel_affine_quantized _make_per_channel_quantized_tensor
        _make_per_tensor_quantized_tensor _nested_from_padded _nested_tensor_from_mask _nested_tensor_from_tensor_list
        _nested_view_from_buffer _sparse_bsc_tensor_unsafe _sparse_bsr_tensor_unsafe _sparse_compressed_tensor_unsafe
        _sparse_csc_tensor_unsafe _sparse_csr_tensor_unsafe _spdiags _to_sparse _to_sparse_bsc _to_sparse_bsr
        _to_sparse_csc _to_sparse_csr _validate_compressed_sparse_indices quantize_per_channel quantize_per_tensor
        quantize_per_tensor_dynamic sparse_bsc_tensor sparse_bsr_tensor sparse_compressed_tensor sparse_csc_tensor
        sparse_csr_tensor to_mkldnn""",
    "It only turns PyTorch away from nested tensors": "_nested_tensor_from_mask_left_aligned",
    "CUDA lacks it": "_histogramdd_bin_edges _histogramdd_from_bin_cts _histogramdd_from_bin_tensors histogram",
    "It is a copy, which `_copy_from` times": "_copy_from_and_resize conj_physical",
    "It is the in-place form of a shift": "__ilshift__ __irshift__",
    "It is a step of another operator": "log_sigmoid_forward glu_jvp glu_backward_jvp",
}
