"""A simulated board's `_asyncio`. The Unix port's own queues its tasks by the real clock."""

from clock import ticks_diff, ticks_ms
from world import world

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TaskQueue:
    def __init__(self) -> None:
        self._tasks: "list[Task]" = []  # soonest first

    def peek(self) -> "Task | None":
        return self._tasks[0] if self._tasks else None

    def pop(self) -> "Task":
        return self._tasks.pop(0)

    def remove(self, task: "Task") -> None:
        self._tasks.remove(task)

    def push(self, task: "Task", due_ms: int | None = None) -> None:
        with world.untimed:
            task.data, task.ph_key = None, ticks_ms() if due_ms is None else due_ms
            ahead = [one for one in self._tasks if ticks_diff(one.ph_key, task.ph_key) <= 0]
            self._tasks.insert(len(ahead), task)


class Task:
    """asyncio reads and writes its attributes, and `core` is the globals of its own module."""

    def __init__(self, coro: "Any", core: "Any") -> None:
        self.coro, self._core = coro, core
        self.ph_key = 0
        self.data: "Any" = None  # what it waits for, or what to throw into it, or how it ended
        self.state: "Any" = True  # false once it has ended, and else whoever waits for it

    def done(self) -> bool:
        return not self.state

    def __iter__(self) -> "Task":
        if self.state is True:
            self.state = TaskQueue()
        elif self.done():
            self.state = False  # so that asyncio does not report its outcome as lost
        elif not isinstance(self.state, TaskQueue):
            raise RuntimeError("can't wait")
        return self

    def __next__(self) -> None:
        if self.done():
            raise self.data
        waiter = self._core["cur_task"]
        self.state.push(waiter)
        waiter.data = self

    def cancel(self) -> bool:
        if self.done():
            return False
        if self is self._core["cur_task"]:
            raise RuntimeError("can't cancel self")
        if isinstance(self.data, Task):
            return self.data.cancel() or True
        runnable = self._core["_task_queue"]
        holder = self.data if hasattr(self.data, "remove") else runnable
        holder.remove(self)
        runnable.push(self)
        self.data = self._core["CancelledError"]
        return True
