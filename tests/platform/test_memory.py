import gc
import weakref

from yologate.platform import memory


class Ring:
    def __init__(self):
        self.next = self


def test_old_garbage_goes_once_enough_work_is_done(chat, monkeypatch):
    monkeypatch.setattr(memory, "EVERY", 2)
    ring = Ring()
    # Now it is among the oldest, which Python seldom looks through.
    gc.collect()
    watched = weakref.ref(ring)
    del ring
    chat.say("one")
    chat.say("two")
    assert watched() is None
