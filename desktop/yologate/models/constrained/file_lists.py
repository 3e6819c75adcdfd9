"""Mends the list of moves, renames or copies that a small model gives. It lists too much, and in any order."""

import re
from pathlib import PurePath

# Each has a `source` and a `destination`.
Moves = list[dict[str, str]]

_ENDING = re.compile(r"(?<![\w.])\*?\.([a-z0-9]{1,5})\b", re.IGNORECASE)


def once_each(listed: Moves) -> Moves:
    """It also lists what is to stay where it is, and a file beside its pattern."""
    first = {it["source"]: it for it in reversed(listed) if PurePath(it["source"]) != PurePath(it["destination"])}
    patterns = [source for source in first if "*" in source]

    def is_covered(source: str) -> bool:
        return any(source != it and PurePath("/", source).match(f"/{it}") for it in patterns)

    return [it for it in listed if first.get(it["source"]) is it and not is_covered(it["source"])] or listed[:1]


def only_those_meant(moves: Moves, task: str) -> Moves:
    """Where the task names some of the folders that things go to, it has made up the others."""
    folders = [it for it in moves if it["destination"].endswith("/")]
    named = [it for it in folders if PurePath(it["destination"]).name.lower() in task.lower()]
    moves = [it for it in moves if it in named or it not in folders] if named else moves
    # And where it names the kind of file that goes to a folder, it has added the other kinds.
    words = {word.removesuffix("s") for word in re.findall(r"[a-z0-9]+", task.lower())}
    of_a_kind = [it for it in moves if PurePath(it["source"]).suffix[1:].lower().removesuffix("s") in words]
    taken = {it["destination"] for it in of_a_kind if "*" in it["source"] and it in folders}
    return [it for it in moves if it in of_a_kind or it["destination"] not in taken or it["source"] in task]


def with_new_ending(moves: Moves, thought: str) -> Moves:
    """Asked to change one ending to another, it garbles the rest of each name."""
    endings = [f".{it}" for it in dict.fromkeys(_ENDING.findall(thought))]
    meant = [it["source"] for it in moves if endings and it["source"].lower().endswith(endings[0].lower())]
    if len(endings) != 2 or not meant or any(it["destination"].endswith("/") for it in moves):
        return moves
    return [{"source": it, "destination": it[: -len(endings[0])] + endings[1]} for it in meant]


def in_a_safe_order(moves: Moves) -> Moves:
    """It means them all at once, so none may land on a file that has yet to move. A swap goes by a spare name."""
    waiting, ordered = [dict(it) for it in moves], []
    while len(waiting) > 1:
        sources = {PurePath(it["source"]) for it in waiting}
        if free := next((it for it in waiting if PurePath(it["destination"]) not in sources), None):
            waiting.remove(free)
            ordered.append(free)
        else:
            ordered.append({"source": waiting[0]["source"], "destination": f"{waiting[0]['source']}.renaming"})
            waiting[0]["source"] = ordered[-1]["destination"]
    return ordered + waiting
