import pytest

from tests.frontends.qt.requests import call, request
from yologate.frontends.views.request_display import display_request
from yologate.protocol.effects import SCRATCH, Effect, Permission

DRAFT, NOTES = Effect("delete", "draft.txt", permission=SCRATCH), Effect("delete", "notes.md")
EDIT = Effect("edit", "app.py")


def display(*effects, offers):
    return display_request(request(call("c1", "shell", "make", "Make", *effects), offers=offers))


@pytest.mark.parametrize(
    ("effects", "offers", "why"),
    [
        ([NOTES, EDIT], [], "This needs your yes every time, even in yolo."),
        ([DRAFT, EDIT], ["project"], "This needs your yes, even in yolo."),
        ([DRAFT, EDIT], [], "In safe mode this needs your yes every time."),
        ([DRAFT, NOTES], ["project"], "Part of this needs your yes every time, even in yolo."),
        ([DRAFT, NOTES], [], "Part of this needs your yes every time, even in yolo."),
        ([Effect("system", "/srv/a", folder="/srv")], ["folder"], "This needs your yes, even in yolo."),
    ],
)
def test_every_time_is_said_only_where_nothing_can_end_the_asking(effects, offers, why):
    assert display(*effects, offers=offers).why == why


def test_the_project_offer_names_each_permission_once_with_its_limits():
    secret = Effect("secret", ".env", permission=Permission("secret", "/home/user/Yologate/.env"))
    heading, scratch, real_values, limits = display(DRAFT, DRAFT, secret, offers=["project"]).project_terms
    assert "Yologate" in heading
    assert "Removing build output" in scratch
    assert "real values in .env" in real_values
    assert "only in yolo" in limits
    assert "Settings" in limits
    assert display(DRAFT, offers=[]).project_terms == []
