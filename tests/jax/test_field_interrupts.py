"""Ctrl-C ends a wait for the device while the work is still running, and leaves all usable."""

import os
import signal
import threading
import time

import jax.numpy as jnp
import numpy as np
import pytest

from vktune._runtime import device_names
from vktune.jax import device_put, jit


@pytest.mark.skipif("llvmpipe" not in device_names()[0], reason="a GPU's queue holds too little work for a long wait")
def test_every_wait_ends_and_the_work_goes_on():
    product, double, small = jit(lambda x: x @ x / len(x)), jit(lambda x: 2 * x), device_put(jnp.ones(3))
    np.asarray(double(small))
    for size in (256, 512, 768, 1024, 1536, 2048, 3072, 4096):
        result = product(device_put(np.ones((size, size), np.float32))).block_until_ready()
        start = time.monotonic()
        product(result).block_until_ready()
        if time.monotonic() - start > 0.3:
            break
    for _ in range(10):
        result = product(result)

    def fill_the_queue():
        while True:
            double(small)

    # Had the first waited for the work, the second would return before its signal.
    for wait in (result.block_until_ready, result.__array__, small.__array__, fill_the_queue, result.block_until_ready):
        timer = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            wait()
            timer.cancel()
    np.testing.assert_allclose(result, 1, rtol=1e-5)
    assert double(small).tolist() == [2, 2, 2]
