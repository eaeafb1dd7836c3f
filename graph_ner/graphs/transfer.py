"""Host-to-device transfer of NumPy arrays."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

HOST_DEVICE_TYPE = "cpu"
ALIGNMENT_BYTES = 16


def move_arrays(arrays: Sequence[np.ndarray], device: torch.device) -> list[Tensor]:
    """Convert arrays to tensors on a device, with at most one transfer.

    Args:
        arrays: Arrays of any shapes and numeric types.
        device: The target device.

    Returns:
        One read-only tensor for each array. On the CPU it shares the memory of a contiguous
        array; on other devices the tensors are views of one buffer.
    """
    tensors = [torch.from_numpy(np.ascontiguousarray(array)) for array in arrays]
    return tensors if device.type == HOST_DEVICE_TYPE else _move_packed(tensors, device)


def _move_packed(tensors: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    byte_ranges, byte_count = [], 0
    for tensor in tensors:
        byte_ranges.append(slice(byte_count, byte_count + tensor.nbytes))
        byte_count += tensor.nbytes + -tensor.nbytes % ALIGNMENT_BYTES
    # A blocking copy waits for all queued kernels. One from pinned memory is only enqueued.
    is_pinned = device.type == "cuda"
    host_buffer = torch.empty(byte_count, dtype=torch.uint8, pin_memory=is_pinned)
    host_bytes = host_buffer.numpy()
    for tensor, byte_range in zip(tensors, byte_ranges, strict=True):
        host_bytes[byte_range] = tensor.numpy().reshape(-1).view(np.uint8)
    buffer = host_buffer.to(device, non_blocking=is_pinned)
    return [
        buffer[byte_range].view(tensor.dtype).view(tensor.shape)
        for tensor, byte_range in zip(tensors, byte_ranges, strict=True)
    ]
