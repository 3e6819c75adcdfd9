import contextlib
import itertools

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from yologate.protocol.model import Message, Picture, ToolCall
from yologate.runtime.context import Context
from yologate.store.store import Store

texts = st.integers(0, 3000).map("x".__mul__)
pictures = st.sampled_from([0, 0, 3]).map((Picture("image/png", b"1"),).__mul__)
said = st.builds(Message, st.sampled_from(["user", "assistant"]), texts)
calling = st.builds(Message, st.just("assistant"), texts, st.just((ToolCall("a", "read_file", "{}"),)))
result = st.builds(Message, st.just("tool"), texts, call_id=st.just("a"), pictures=pictures)
# Either half of a call can be lost.
additions = st.tuples(calling, result) | st.lists(st.one_of(said, calling, result), max_size=3)
ids = map(str, itertools.count())


class Forgetful(Context):
    def _extend(self, window, budget):
        return False


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.lists(st.tuples(additions, st.sampled_from([30_000, 30_000, 4000, 1000])), min_size=5))
def test_reading_only_what_is_new_sends_the_same_as_reading_all(workspace, steps):
    with contextlib.closing(Store()) as store:
        store.conversations.add(id := next(ids), str(workspace.root))
        context, afresh = Context(store.history, id), Forgetful(store.history, id)
        for added, tokens in steps:
            for message in added:
                store.history.add_message(id, message)
            assert context.fit(tokens) == afresh.fit(tokens)


def test_a_step_reads_only_what_is_new(workspace):
    with contextlib.closing(Store()) as store:
        store.conversations.add("main", str(workspace.root))
        for number in range(100):
            store.history.add_message("main", Message("user", str(number)))
        context = Context(store.history, "main")
        before, _ = context.fit(100_000)
        store.history.add_message("main", Message("assistant", "Done."))
        after, _ = context.fit(100_000)
    assert after == [*before, Message("assistant", "Done.")]
    assert after[0] is before[0]


def test_the_pictures_of_a_result_that_is_not_sent_displace_none(workspace):
    shown = Message("tool", "Seen.", call_id="a", pictures=(Picture("image/png", b"1"),) * 3)
    history = [Message("assistant", calls=(ToolCall("a", "read_file", "{}"),)), shown, Message("assistant", "So.")]
    with contextlib.closing(Store()) as store:
        store.conversations.add("main", str(workspace.root))
        for message in (*history, shown):
            store.history.add_message("main", message)
        assert Context(store.history, "main").fit(100_000) == (history, False)
