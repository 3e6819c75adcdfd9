"""What each chat platform's adapter costs, against its loopback server: python -m tests.bench.chat_wire"""

import statistics
import subprocess
import sys
import time

from tests.support.channels import SERVERS
from tests.support.channels.bot import Bot

SDKS = {"telegram": "telegram", "feishu": "lark_channel.ws", "dingtalk": "dingtalk_stream"}
IMPORT = """
import importlib, sys, time, psutil
began = time.process_time()
importlib.import_module(sys.argv[1])
print(f"{1000 * (time.process_time() - began):.0f} ms CPU, {psutil.Process().memory_info().rss / 1e6:.0f} MB")
"""


def import_cost(module):
    return subprocess.run([sys.executable, "-c", IMPORT, module], capture_output=True, text=True).stdout.strip()


def milliseconds(work):
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def measure(server, bot, scale):
    text = "整理 the notes. " * 20 * scale
    acks = [milliseconds(lambda: server.wait_acknowledged(server.say(text))) for _ in range(50 * scale)]
    while not bot.events.empty():
        bot.next_event()
    data = bytes(range(256)) * 7500 * scale
    server.send_file("data.zip", data)
    (attachment,) = bot.next_event().attachments
    down = milliseconds(lambda: bot.download(attachment))
    up = milliseconds(lambda: bot.send_file(server.chat_id(), "data.zip", data, f"key{scale}"))
    print(f"  {len(acks)} messages of {len(text)} characters: acknowledged in {statistics.median(acks):.2f} ms")
    print(f"  a file of {len(data) / 1e6:.0f} MB: in {down:.0f} ms, out {up:.0f} ms")


def main():
    for name, make_server in SERVERS.items():
        ours = import_cost(f"yologate.frontends.channels.{name}.adapter")
        print(f"{name}\n  import: {ours} (the SDK: {import_cost(SDKS[name])})")
        with make_server() as server, Bot(name, server.account) as bot:
            bot.listen()
            for scale in (1, 10):
                measure(server, bot, scale)
            server.drop()
            print(f"  after a drop: {milliseconds(lambda: server.wait_acknowledged(server.say('hello'))):.1f} ms")


if __name__ == "__main__":
    main()
