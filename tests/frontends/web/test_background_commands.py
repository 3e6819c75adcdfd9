"""The page's list of background commands, and the output of a command that runs again."""

import socket

from playwright.sync_api import expect

from tests.support.backends import on_backend
from tests.support.servers import SERVER, listed, write_server
from tests.support.turn_events import play
from yologate.protocol.events import Busy, Output, Started


@on_backend("snapshot")
def test_a_server_is_listed_with_its_port_and_output_and_is_stopped(backend, open_page, chat):
    write_server(chat.root)
    chat.say("/yolo")
    web = open_page()
    web.say(f"!{SERVER} &")
    [port] = listed(chat.link, lambda running: running and running[0].ports)[0].ports
    row = web.page.locator(".process")
    for _ in range(2):
        expect(row).to_have_text(f"{SERVER} &port {port}Stop<b>up</b> on {port}")
        web.reload()
    socket.create_connection(("127.0.0.1", port)).close()
    expect(row.locator("pre")).to_have_text("served")
    row.locator(".fold").click()
    expect(row.locator("pre")).to_have_text(f"<b>up</b> on {port} served")
    web.button("Stop").click()
    expect(row).to_have_count(0)
    assert (chat.root / "saved").read_text() == "at the start\nat the end\n"


def test_output_that_starts_again_replaces_the_earlier(open_page, chat):
    web = open_page()
    play(chat.link, chat.id, Busy(), Started("c", "shell", "make"), Output("c", "void\n"))
    web.see("void")
    play(chat.link, chat.id, Output("c", "", restarts=True), Output("c", "fresh\n"))
    for _ in range(2):
        expect(web.page.locator(".step .tail")).to_have_text("fresh")
        web.reload()
