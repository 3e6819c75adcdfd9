"""Pure decisions: effects to verdict, shell analysis, consent phrases."""
