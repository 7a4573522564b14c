"""Results that the pages share, computed once and held in bounded caches."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from threading import BoundedSemaphore
from typing import Any

import streamlit as st
import torch

from spdlab import study
from spdlab.adaptation import InfoMax
from spdlab.scenes import calibration, descent, explore, live, proposition

# These bound the concurrent work and its memory, regardless of the number of clients.
_training_semaphore = BoundedSemaphore(2)
thread_pool = ThreadPoolExecutor(os.cpu_count())
torch.set_num_threads(1)  # set before any work, so that later threads inherit it


@dataclass(frozen=True)
class TransferSpec:
    """The arguments of `study.prepare` that the controls select."""

    dataset: study.Dataset
    version: str = ""  # distinguishes uploads that have the same name
    subject: str = ""
    session: str | None = None
    seed: int = 0
    model: str = "tsmnet"

    def get_cache_key(self) -> tuple[Any, ...]:
        return self.dataset.name, self.version, self.subject, self.session, self.seed, self.model


def _cache_by_spec[**P, T](
    max_entries: int, **options: Any
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Cache a function of a `TransferSpec`: per session for an upload, and otherwise globally."""
    hash_funcs = {TransferSpec: TransferSpec.get_cache_key, InfoMax: repr}
    options |= {"max_entries": max_entries, "show_spinner": False, "hash_funcs": hash_funcs}

    def decorate(function: Callable[..., T]) -> Any:
        shared = st.cache_resource(**options)(function)
        is_valid = options.get("validate", lambda _: True)

        def get_result(spec: TransferSpec, *args: Any) -> T:
            if not spec.dataset.private:
                return shared(spec, *args)
            # Unlike Streamlit's session-scoped cache, the session state survives a reconnection.
            caches = st.session_state.setdefault("upload_results", {})
            cache = caches.setdefault(function.__name__, {})
            if (key := repr((spec.get_cache_key(), args))) not in cache or not is_valid(cache[key]):
                cache[key] = function(spec, *args)
                if len(cache) > max_entries:
                    del cache[next(iter(cache))]  # the oldest entry
            return cache[key]

        return get_result

    return decorate


@_cache_by_spec(64)
def get_sessions(spec: TransferSpec) -> tuple[str, ...]:
    with _training_semaphore:
        return spec.dataset.sessions_of(spec.subject)


@_cache_by_spec(16)
def get_classes(spec: TransferSpec) -> tuple[str, ...]:
    with _training_semaphore:
        return spec.dataset.load(spec.dataset.subjects[0]).classes


@_cache_by_spec(32)
def get_transfer(spec: TransferSpec) -> study.Transfer:
    with _training_semaphore:
        return study.prepare(spec.dataset, spec.subject, spec.seed, spec.session, model=spec.model)


@_cache_by_spec(32)
def get_plane(spec: TransferSpec, majority: str) -> study.Plane:
    return study.tangent_plane(get_transfer(spec), majority)


@_cache_by_spec(64)
def get_explore_scene(spec: TransferSpec, majority: str, ratios: Sequence[float]) -> str:
    runs = thread_pool.map(partial(study.compare, get_transfer(spec), majority=majority), ratios)
    return explore.build_scene(list(runs), get_plane(spec, majority)).to_json()


@_cache_by_spec(32)
def get_descent_scene(
    spec: TransferSpec, ratio: float, majority: str, variant: str, settings: InfoMax
) -> str:
    method = variant.removesuffix("-released")
    options: dict[str, Any] = {"released": True} if variant != method else {}
    arguments = get_transfer(spec), ratio, majority, [method]
    run = thread_pool.submit(study.compare, *arguments, settings=settings, **options).result()
    return descent.build_scene(run, get_plane(spec, majority), variant, settings).to_json()


@_cache_by_spec(32)
def get_live_scene(spec: TransferSpec, ratio: float, majority: str, order: str) -> tuple[str, list]:
    """Return the scene's JSON, and the trial count of each frame."""
    arguments = get_transfer(spec), ratio, majority
    memory = live.choose_memory(*arguments, order)
    job = thread_pool.submit(study.replay, *arguments, live.METHODS, order, memory)
    scene = live.build_scene(job.result(), get_plane(spec, majority), order)
    return scene.to_json(), list(scene.values)


@_cache_by_spec(16)
def get_calibration_scene(spec: TransferSpec, shift: int) -> tuple[str, list[int], int]:
    """Return the scene's JSON, the label count of each frame, and the default count."""
    scene = thread_pool.submit(calibration.build_scene, get_transfer(spec), shift).result()
    return scene.to_json(), list(scene.values), scene.defaults["k"]


@st.cache_resource(max_entries=32, show_spinner=False)
def get_sandbox_scene(sandbox: study.Sandbox, ratios: Sequence[float]) -> str:
    return proposition.build_scene(thread_pool.submit(sandbox.at_ratios, ratios).result()).to_json()


def has_crashed(job: Future) -> bool:
    """Whether `job` raised anything but a ValueError. Such a failure may be transient."""
    return job.done() and not isinstance(job.exception(), ValueError | None)


@_cache_by_spec(400, validate=lambda job: not has_crashed(job))
def submit_sweep(spec: TransferSpec, ratios: Sequence[float], majority: str | None) -> Future:
    """Start `study.sweep` for one subject, in a worker process.

    An upload stays in this process, and so does the first subject, because workers start slowly.
    """
    pool = thread_pool
    if not spec.dataset.private and spec.subject != spec.dataset.subjects[0]:
        # Deferred: the import replaces the multiprocessing context "loky" that joblib registers.
        from loky import get_reusable_executor

        pool = get_reusable_executor(timeout=120, env={"OMP_NUM_THREADS": "1"})
    arguments = spec.dataset, [spec.subject], ratios, [spec.seed]
    return pool.submit(study.sweep, *arguments, majority=majority, model=spec.model, n_jobs=1)
