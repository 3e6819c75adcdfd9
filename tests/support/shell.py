"""One word for what a shell analysis found."""

from yologate.protocol.effects import boundary_kinds


def outcome_of(analysis):
    kinds = {effect.kind for effect in analysis.effects}
    ranked = ["tamper", *boundary_kinds(analysis.effects), "fetch", "unknown"]
    return next((kind for kind in ranked if kind in kinds), "run" if kinds else "read")
