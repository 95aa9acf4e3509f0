"""Runs jobs in child processes, where the input is large enough to pay for starting them."""

import gc
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import Any, Final, TypeVar

from viewer.ingest.decoding import Chunk, decode_blocks
from viewer.ingest.sources.blocks import Block
from viewer.memory import reuse_free_memory
from viewer.model.inputs import Cut
from viewer.processes import LOST, Child, Receive, Send

_Tag = TypeVar("_Tag")
_Result = TypeVar("_Result")

SMALLEST_BLOCK: Final = 64 * 1024  # bytes; a smaller one takes as long
_JOB: Final = 1 << 20  # bytes; small files are decoded together
_JOBS_AHEAD: Final = 3  # per worker


def decode_all(blocks: Iterable[tuple[_Tag, Block]], cut: Cut, workers: int) -> Generator[tuple[_Tag, Chunk]]:
    """Chunks in the order of the blocks; close it to end early."""
    jobs = ((tags, (list(map(_ByReference, own)), cut)) for tags, own in _batches(blocks))
    with closing(in_order(_decode_each, jobs, workers)) as results:
        for tags, chunks in results:
            yield from zip(tags, chunks, strict=True)


def _batches(blocks: Iterable[tuple[_Tag, Block]]) -> Iterator[tuple[list[_Tag], list[Block]]]:
    """Runs of blocks, each worth a job."""
    tags, batch, size = [], [], 0
    for tag, block in blocks:
        tags.append(tag)
        batch.append(block)
        if (size := size + max(block.size, SMALLEST_BLOCK)) >= _JOB:
            yield tags, batch
            tags, batch, size = [], [], 0
    if batch:
        yield tags, batch


def in_order(
    function: Callable[..., _Result], jobs: Iterable[tuple[_Tag, tuple[Any, ...]]], workers: int
) -> Generator[tuple[_Tag, _Result]]:
    """The function's result for the arguments of each job; close it to end early.

    A job that a worker fails at is done again in this process, so that whatever it raises is raised here.
    """
    idle: SimpleQueue[Child] = SimpleQueue()
    pending: deque[tuple[_Tag, tuple[Any, ...], Future[_Result]]] = deque()

    def delegate(arguments: tuple[Any, ...]) -> _Result:
        worker = idle.get()
        try:
            worker.send((function, arguments))
            return worker.receive()
        finally:
            idle.put(worker)

    def oldest() -> tuple[_Tag, _Result]:
        tag, arguments, future = pending.popleft()
        with suppress(*LOST):
            return tag, future.result()
        return tag, function(*arguments)

    with ExitStack() as stack:
        children = []
        with suppress(OSError):
            for _ in range(workers):
                children.append(child := Child(_serve, one_core=True))
                stack.callback(child.close)
        if not children:
            yield from ((tag, function(*arguments)) for tag, arguments in jobs)
            return
        threads = ThreadPoolExecutor(len(children))
        stack.callback(threads.shutdown, cancel_futures=True)
        for child in children:
            idle.put(child)
            stack.callback(child.kill)  # runs first, and frees the thread that waits for this child
        for tag, arguments in jobs:
            pending.append((tag, arguments, threads.submit(delegate, arguments)))
            if len(pending) > _JOBS_AHEAD * workers:
                yield oldest()
        while pending:
            yield oldest()


def _serve(receive: Receive, send: Send) -> None:
    gc.set_threshold(100_000)  # a job's objects are all freed together
    reuse_free_memory()
    while True:
        function, arguments = receive()
        send(function(*arguments))


@dataclass(frozen=True)
class _ByReference:
    """Pickled without its data where a worker can read that from the file, which is cheaper than the pipe."""

    block: Block
    missing: int = 0  # bytes

    def __reduce__(self) -> tuple[type, tuple[Block, int]]:
        block = self.block
        if block.path:
            return _ByReference, (replace(block, parts=[]), block.size)
        return _ByReference, (replace(block, parts=[b"".join(block.parts)]), 0)


def _decode_each(blocks: list[_ByReference], cut: Cut) -> list[Chunk]:
    return decode_blocks(list(map(_read_again, blocks)), cut)


def _read_again(given: _ByReference) -> Block:
    block = given.block
    if block.path and given.missing:
        with block.path.open("rb") as file:
            file.seek(block.offset)
            block = replace(block, parts=[file.read(given.missing)])
        if block.size != given.missing:
            raise OSError(f"{block.path} has shrunk")
    return block
