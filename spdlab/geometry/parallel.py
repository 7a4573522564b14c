"""Compute the chunks of a batch on several threads, with a result independent of their number.

torch decomposes a batch one matrix at a time, and its own threads change the rounding of sums.
Here the chunks depend only on the batch's shape, and each one is computed on a single thread.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from torch import Tensor

THREAD_COUNT = torch.get_num_threads()  # the physical cores, or OMP_NUM_THREADS
CHUNK_ELEMENTS, MIN_CHUNK_SIZE = 100_000, 8


@contextmanager
def limit_torch_threads() -> Iterator[None]:
    """Limit torch to one thread. The limit is process-wide, so other threads skip this.

    Its idle threads spin, which makes small operations several times slower on a busy machine.
    """
    with ExitStack() as stack:
        thread_count = torch.get_num_threads()
        if thread_count > 1 and threading.current_thread() is threading.main_thread():
            stack.callback(torch.set_num_threads, thread_count)
            torch.set_num_threads(1)
        yield


@cache
def _start_pool(process_id: int) -> ThreadPoolExecutor:
    """Start one pool per process, because a forked child inherits no threads."""
    pool, barrier = ThreadPoolExecutor(THREAD_COUNT, "chunk"), threading.Barrier(THREAD_COUNT)

    def limit_thread(_: int) -> None:
        torch.get_num_threads()  # the first call in a thread would overwrite the limit
        torch.set_num_threads(1)
        barrier.wait()  # so that every thread takes one of these tasks

    caller_count = torch.get_num_threads()
    list(pool.map(limit_thread, range(THREAD_COUNT)))
    torch.set_num_threads(caller_count)  # threads that start later inherit the last setting
    return pool


def map_threads[T](function: Callable[..., T], *chunks: Sequence) -> list[T]:
    """Return `list(map(function, *chunks))`. Gradients are recorded only if `function` asks."""
    is_inference = torch.is_inference_mode_enabled()

    def run_chunk(*arguments: Any) -> T:
        with torch.inference_mode(is_inference), torch.no_grad():  # both are local to a thread
            return function(*arguments)

    is_nested = threading.current_thread().name.startswith("chunk")
    is_serial = is_nested or min(THREAD_COUNT, len(chunks[0])) == 1
    return list((map if is_serial else _start_pool(os.getpid()).map)(run_chunk, *chunks))


def concatenate_chunks(
    function: Callable[[slice], Sequence[Tensor]], count: int, chunk_size: int
) -> list[Tensor]:
    """Return the tensors of `function(slice(count))`, computed in chunks and held only once."""
    outputs = [sample.new_empty(count, *sample.shape[1:]) for sample in function(slice(1))]

    def fill_chunk(start: int) -> None:
        chunk = slice(start, start + chunk_size)
        for output, result in zip(outputs, function(chunk), strict=True):
            output[chunk] = result

    map_threads(fill_chunk, range(0, count, chunk_size))
    return outputs


def count_chunks(batch: Tensor) -> int:
    """Return how many chunks to split a batch into, so that each fits the CPU's cache."""
    count = math.ceil(min(batch.numel() / CHUNK_ELEMENTS, len(batch) / MIN_CHUNK_SIZE))
    return max(count, 1) if batch.is_cpu else 1


def map_batch(function: Callable[..., Sequence[Tensor]], *tensors: Tensor) -> Any:
    """Return the tensors that `function(*tensors)` returns, in chunks if none needs a gradient."""
    first = tensors[0]
    needs_gradient = torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    if needs_gradient or first.ndim < 3 or (count := count_chunks(first)) == 1:
        return function(*tensors)
    size = math.ceil(len(first) / count)
    return concatenate_chunks(lambda i: function(*(x[i] for x in tensors)), len(first), size)


class ParallelSum(torch.autograd.Function):
    """The sum of `function(chunk, *parameters)` over chunks, with a parallel backward pass."""

    @staticmethod
    def forward(ctx: Any, function: Callable, chunks: Sequence, *parameters: Tensor) -> Tensor:
        ctx.leaves = [parameter.detach().requires_grad_() for parameter in parameters]
        compute_term = torch.enable_grad()(lambda chunk: function(chunk, *ctx.leaves))
        ctx.terms = map_threads(compute_term, chunks)
        return sum(ctx.terms[1:], ctx.terms[0].detach())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        terms, ctx.terms = ctx.terms, None
        gradients = map_threads(lambda term: torch.autograd.grad(term, ctx.leaves, grad), terms)
        return None, None, *map(sum, zip(*gradients, strict=True))
