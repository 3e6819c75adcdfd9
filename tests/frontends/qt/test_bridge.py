import gc
import threading

from PySide6.QtCore import QTimer

from yologate.frontends.qt import bridge as bridge_module
from yologate.frontends.qt.bridge import RuntimeBridge
from yologate.protocol import commands, events


def test_a_flood_comes_in_order_and_lets_qt_work_meanwhile(qtbot, link, monkeypatch):
    monkeypatch.setattr(bridge_module, "SLICE_SECONDS", 0.00005)
    bridge, seen = RuntimeBridge(link), []
    bridge.happened.connect(lambda event: seen.append(event.conversation) if isinstance(event, events.Raise) else None)
    names = [str(number) for number in range(2000)]
    for name in names:
        shown = link.send(commands.Show(name))
    shown.result(60)
    bridge.send(commands.GetSettings(), lambda _: seen.append("answer"))
    QTimer.singleShot(1, lambda: seen.append("timer"))
    qtbot.waitUntil(lambda: {"answer", "timer"} <= set(seen), timeout=60_000)
    bridge.close()
    assert seen.index("timer") < seen.index(names[-1])
    assert [name for name in seen if name != "timer"] == [*names, "answer"]


def test_another_thread_may_collect_a_closed_bridge_with_work_still_due(qapp, link):
    done = []
    bridge = RuntimeBridge(link)
    bridge.post(lambda bridge=bridge: done.append(bridge))
    bridge.close()
    del bridge
    (collector := threading.Thread(target=gc.collect)).start()
    collector.join()
    qapp.processEvents()
    assert len(done) == 1
