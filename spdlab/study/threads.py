"""Single-threaded computation, because the rounding of a sum depends on the thread count."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from spdlab.geometry.parallel import limit_torch_threads


@lru_cache(1)
def _find_blas_libraries(module_count: int) -> ThreadpoolController:
    """Scan the loaded libraries, which takes milliseconds, again only after an import."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def use_single_thread() -> Iterator[None]:
    """Limit torch and BLAS to one thread. The limit is process-wide, so other threads skip this."""
    with limit_torch_threads(), ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(_find_blas_libraries(len(sys.modules)).limit(limits=1))
        yield
