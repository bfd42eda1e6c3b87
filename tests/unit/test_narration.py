import threading

from plugins.module_utils.waiting import wait_until_clear
from plugins.plugin_utils.roll import narration


class Listener:
    def __init__(self):
        self.now, self.lines = 0, []
        self.narrator = narration.Narrator("node-7", "Verify", lambda line: self.lines.append((self.now, line)), lambda: self.now)

    def wait(self, seconds, obstacle=None):
        self.narrator.hear(obstacle)
        for _second in range(seconds):
            self.now += 1
            self.narrator.beat()


def test_a_wait_is_told_when_it_changes_and_at_least_every_30_seconds():
    listener = Listener()
    with listener.narrator.step("Wait until the node is healthy"):
        listener.wait(2, "over at once")
        listener.wait(58, "the Node is not Ready")
        listener.wait(1, "Pod a/b is not ready")
    assert listener.lines == [
        (0, "node-7: Wait until the node is healthy"),
        (5, "node-7:   waiting (5 s): the Node is not Ready"),
        (30, "node-7:   waiting (30 s): the Node is not Ready"),
        (55, "node-7:   waiting (55 s): the Node is not Ready"),
        (61, "node-7:   waiting (61 s): Pod a/b is not ready"),
    ]


def test_a_quiet_or_inner_step_is_named_only_when_it_takes_long():
    listener = Listener()
    with listener.narrator.step("Short", is_quiet=True):
        listener.wait(3)
    with listener.narrator.step("Outer"), listener.narrator.step("Inner"):
        listener.wait(25)
    assert [line for _time, line in listener.lines] == ["node-7: Outer", "node-7:   waiting (25 s): Inner"]


def test_a_line_has_no_password_and_cannot_steer_the_terminal():
    listener = Listener()
    listener.wait(5, "https://me:hunter2@mirror \x1b[2J")
    assert listener.lines == [(5, "node-7:   waiting (5 s): https://********@mirror  [2J")]


def test_any_wait_of_a_task_is_heard(monkeypatch):
    monkeypatch.setattr(narration, "_SHORTEST_SILENCE", 0)
    lines, threads = [], set(threading.enumerate())
    with narration.of("node-7", "Drain", lines.append):
        wait_until_clear(lambda: None if lines else "a budget", timeout=60)
    assert (lines[0].endswith("): a budget"), set(threading.enumerate()) - threads) == (True, set())


def test_a_wait_does_not_repeat_all_the_steps_of_a_long_visit():
    listener = Listener()
    with listener.narrator.step("Stop; Write; Install; Edit"):
        listener.wait(25)
    assert listener.lines[-1] == (25, "node-7:   waiting (25 s): Stop, or one of the 3 steps after it")
