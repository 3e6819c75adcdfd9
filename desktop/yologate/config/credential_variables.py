"""The user's credentials in environment variables. A command gets a stand-in for each until a yes opens it."""

import os
from collections.abc import Collection, Mapping

from yologate.config.package_registries import without_logins
from yologate.platform.processes import child_environment
from yologate.protocol.effects import Access, Effect
from yologate.text.translation import tr

STAND_IN = "yologate-stand-in-for-"


def _left_out(environment: Mapping[str, str]) -> dict[str, str]:
    """Yologate's own key is not among them, under any name: no yes opens that."""
    given, own_key = child_environment(environment), os.environ.get("YOLOGATE_API_KEY") or "\0"
    return {
        name: value
        for name, value in environment.items()
        if value and name not in given and not name.startswith("YOLOGATE_") and own_key not in value
    }


def withheld_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """One that only says where a credential is kept is none."""
    return {name: it for name, it in _left_out(environment).items() if not (os.path.isabs(it) and os.path.exists(it))}


def command_environment(environment: Mapping[str, str], opened: Collection[str] = ()) -> dict[str, str]:
    """`opened` are the entries of an `Access.load`."""
    stand_ins = {name: STAND_IN + name for name in withheld_variables(environment) if f"${name}" not in opened}
    return without_logins(child_environment(environment)) | _left_out(environment) | stand_ins


def variables_effect(names: Collection[str], withheld: Collection[str], receiver: str = "") -> Effect:
    """It takes in the others of their family, since a key's id is of no use without the secret that signs."""
    families = {name.partition("_")[0] for name in names}
    opened = tuple(f"${name}" for name in sorted(withheld) if name.partition("_")[0] in families)
    target = ", ".join(opened)
    sent = tr("It would be sent to {host}. The model is not shown it.", host=receiver)
    reason = sent if receiver else tr("Its programs get the real value. The model is not shown it.")
    return Effect(
        "secret", target, reason, opens=Access(load=opened), headline=tr("Use the secret {target}", target=target)
    )
