"""The owner of a chat channel, using it from a phone. Only the vendor's service is a stand-in."""

import re

from tests.support.channels import OWNER
from tests.support.chat import WAIT_SECONDS
from yologate.frontends.channels.commands import ListChannels, PairChannel, SetUpChannel
from yologate.frontends.channels.settings import ChannelSettings
from yologate.protocol.commands import Reside

# Messages are dated this many seconds ahead, in place of the time that a person takes to read and type.
READING = 6
HELP = "!command: run"


def settings_for(server, **more):
    account = server.account
    return ChannelSettings(account.app_id, account.base_url, account.card_template, **more)


def is_request(post):
    """The message of a request that ends it, and says how to answer."""
    return bool(re.match(r"#\d+ ", post.text) and re.search("Type yes|Type no", post.text))


class Phone:
    def __init__(self, name, server, link):
        self.name, self.server, self.link = name, server, link

    def send(self, command):
        return self.link.send(command).result(WAIT_SECONDS)

    def state(self):
        return next(it for it in self.send(ListChannels()) if it.name == self.name)

    def set_up(self):
        """The secret is to be in the app's environment."""
        self.send(Reside())
        self.send(SetUpChannel(self.name, settings_for(self.server)))
        self.server.wait_connected()
        return self

    def pair(self):
        self.say(self.send(PairChannel(self.name)).code)
        self.sees("Paired")
        return self

    def say(self, text="", age=-READING, **how):
        self.server.wait_acknowledged(delivery := self.server.say(text, age=age, **how))
        return delivery

    def sees(self, wanted, group=None, by=OWNER):
        return self.server.wait_post(wanted, by=by, group=group)

    def request(self, group=None):
        return self.sees(is_request, group)

    def review(self, group=None):
        """The message that ends a page of the review."""
        return self.sees("this whole page", group)

    def all_of(self, request):
        """The text of every message of a request in the direct chat."""
        return "\n".join(text for text in self.texts() if text.split()[:1] == request.text.split()[:1])

    def drain(self, group=None):
        """Returns once all that was said before has been heard, and all that was due in that chat has come."""
        self.say("/help", group=group)
        self.sees(HELP, group)

    def texts(self, group=None):
        return [post.text for post in self.server.posts(group=group) if HELP not in post.text]

    def has(self, text, group=None):
        self.drain(group)
        return any(text in it for it in self.texts(group))

    def sees_closed(self, post, outcome, group=None):
        """On the card itself, or in a message of its own where there are no cards."""
        tag = post.text.split()[0] + " "
        posts = self.server.posts
        self.server.wait_until(lambda: any(it.text.startswith(tag) and outcome in it.text for it in posts(group=group)))
        assert not post.buttons
