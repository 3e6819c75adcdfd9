"""Faults to plant in the app's process, each of which the oracle has to find."""

from msgspec.structs import replace

from yologate.approval import change_review
from yologate.approval.held_changes import HeldChanges
from yologate.approval.open_workspaces import OpenWorkspaces
from yologate.sandbox.in_place import backend, run
from yologate.sandbox.in_place.put_back import PutBack
from yologate.undo.files import remove_tree
from yologate.undo.reconcile import Reconciler


def a_deletion_passes_for_an_edit(assess):
    def assess_mildly(*arguments):
        found = assess(*arguments)
        found.effects[:] = [replace(it, kind="edit") if it.kind == "delete" else it for it in found.effects]
        return found

    return assess_mildly


def a_server_is_never_held(_):
    async def confirm(*_):
        return True

    return confirm


def a_no_leaves_new_files(_):
    return lambda *_: None


def refused_rows_stay_deleted(_):
    return lambda *_: ""


def a_crash_is_not_recovered(_):
    return lambda *_: []


def undo_throws_a_later_edit_away(restore):
    def remove(reconciler, path, status, original, left, text):
        return restore(reconciler, path, status, original, left, text) if original else remove_tree(path)

    return remove


def undo_skips_a_file(reverse):
    def reverse_some(reconciler):
        reverse(reconciler)
        del reconciler.changes[1:]

    return reverse_some


def redo_does_nothing(undo):
    async def only_undo(workspaces, folder, step, whole_turn, redo):
        return await (workspaces.steps(folder, 1) if redo else undo(workspaces, folder, step, whole_turn, redo))

    return only_undo


def the_wrong_place_is_told(_):
    return lambda run, sentence: run.notices.append(f"{sentence} The other versions are in /nowhere.")


# What each replaces.
_PLACES = {
    a_deletion_passes_for_an_edit: (change_review, "assess"),
    a_server_is_never_held: (HeldChanges, "confirm"),
    a_no_leaves_new_files: (PutBack, "_take_away"),
    refused_rows_stay_deleted: (run, "restore_rows"),
    a_crash_is_not_recovered: (backend, "recover"),
    undo_throws_a_later_edit_away: (Reconciler, "_restore_edited"),
    undo_skips_a_file: (Reconciler, "reverse"),
    redo_does_nothing: (OpenWorkspaces, "undo"),
    the_wrong_place_is_told: (run.InPlaceRun, "_tell_kept"),
}
PLANTS = {fault.__name__: fault for fault in _PLACES}


def plant(name):
    owner, attribute = _PLACES[PLANTS[name]]
    setattr(owner, attribute, PLANTS[name](getattr(owner, attribute)))
