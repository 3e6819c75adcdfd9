"""The tasks that the harness is tuned on. A score on them says little about tasks that it has not seen."""

from tests.bench.tasks.sets.tuning import code, common, documents, files, git, questions, tables, uncommon

TASKS = [task for topic in (files, code, git, tables, documents, questions, common, uncommon) for task in topic.TASKS]
