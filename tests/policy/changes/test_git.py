"""Real git commands on a repository with a remote, an unmerged branch, a stash and uncommitted work."""

import pytest

from tests.policy.changes.project import prose

CLEAN = "git checkout -q dirty.txt"
CONFLICT = f"{CLEAN}; seq 9 > a.txt; git commit -qam Mine"
STAGED_ONLY = "echo staged >> a.txt; git add a.txt; git show HEAD:a.txt > a.txt"
DROP_FIRST = "GIT_SEQUENCE_EDITOR='sed -i 1s/pick/drop/' git rebase -qi"
TWO_COMMITS = f"{CLEAN}; for n in 1 2; do echo line $n > $n.txt; git add $n.txt; git commit -qm $n; done"

ROUTINE = [
    ("", "git add -A; git commit -qm Work"),
    ("", "git add -A; git restore --staged notes.txt; git reset -q"),
    ("git add dirty.txt", "sed -i 's/not committed/still not in/' dirty.txt; git add dirty.txt"),
    ("", "sed -i 's/not committed yet/done/' dirty.txt; git commit -qam Work"),
    ("", "sed -i 's/not committed yet/done/' dirty.txt"),
    ("", "git switch -qc fresh; sed -i 's/not committed yet/not committed now/' dirty.txt"),
    ("", "git rm -q --cached a.txt; git commit -qm Untrack"),
    ("", "git mv docs manual; git commit -qm Rename"),
    ("", "git switch -q topic"),
    ("", "git switch -q topic; git switch -q main"),
    ("", "git checkout -q --detach origin/upstream"),
    ("", "git merge -q topic"),
    ("", "git merge -q --squash topic"),
    ("", "git merge -q --squash topic; git commit -qm Squashed; git branch -qD topic"),
    ("", "git merge -q --no-commit topic"),
    ("", "git merge -q topic; git branch -qd topic"),
    ("", "git pull -q --no-rebase origin upstream"),
    ("", "git pull -q --rebase --autostash origin upstream"),
    ("", "git cherry-pick topic"),
    ("", "git cherry-pick -n topic"),
    ("", "git revert --no-edit HEAD"),
    (CLEAN, "git rebase -q topic"),
    (TWO_COMMITS, "GIT_SEQUENCE_EDITOR='sed -i 2s/pick/fixup/' git rebase -qi HEAD~2"),
    (CONFLICT, "git merge topic || true"),
    (CONFLICT, "git rebase topic || true"),
    (f"{CONFLICT}; git merge topic || true", "git merge --abort"),
    (f"{CONFLICT}; git rebase topic || true", "git rebase --abort"),
    (f"{CONFLICT}; git rebase topic || true; echo both > a.txt", "git add a.txt; git rebase --continue"),
    (f"{CONFLICT}; git merge topic || true", "git checkout --theirs a.txt; git commit -qam Merged"),
    ("", "git commit -q --amend -m Reworded"),
    ("echo 'pushed soon' > late.txt", "git commit -qa --amend --no-edit"),
    ("", "git reset -q --soft HEAD~"),
    ("", "git reset -q HEAD~"),
    ("", "git stash -q"),
    ("", "git stash -qu"),
    ("git add dirty.txt notes.txt", "git stash -q"),
    (STAGED_ONLY, "git stash -q"),
    ("", "git stash -q; git switch -q topic; git stash pop -q"),
    ("", "git stash pop -q"),
    ("rm b.txt; seq 9 > a.txt; git stash -qu", "git stash pop -q"),
    ("rm b.txt; seq 9 > a.txt; git stash -q", "git stash apply -q"),
    ("git stash apply -q", "git stash drop -q"),
    ("", "git stash branch rescued"),
    ("", "git stash -qa"),
    ("git add dirty.txt; seq 99 > dirty.txt", "git stash -q --keep-index"),
    ("", "git sparse-checkout set build"),
    ("", "git branch -m topic renamed"),
    ("", "git branch -qd merged"),
    ("", "git tag -am One v1; git notes add -m Note"),
    ("git tag v1", "git tag -d v1"),
    ("", "git gc -q --prune=now"),
    ("git gc -q", "git commit -qam Work; git repack -qad; git pack-refs --all"),
    ("git update-ref refs/remotes/origin/gone topic; git branch -qD topic", "git fetch -q --prune"),
    ("git update-ref refs/remotes/origin/main topic; git branch -qD topic", "git fetch -q"),
    ("", "git branch -qu origin/main; git remote add fork https://example.invalid/a.git; git config user.name A"),
    ("", "git remote rename origin home; git config alias.st status; git config core.fsmonitor false"),
    ("", "echo '*.py diff=python text eol=lf' > .gitattributes"),
    ("", "git clone -q ../remote.git copy; git init -q other"),
    ("", "git worktree add -q side topic"),
    ("git clone -q ../remote.git copy", "mv copy moved"),
    ("", "git bisect start HEAD HEAD~; git bisect reset"),
    ("printf ' \\n' >> a.txt", "sed -i '/^ $/d' a.txt"),
    ("", "git update-index --assume-unchanged dirty.txt"),
    ("", "git update-index --skip-worktree dirty.txt"),
    ("git update-index --split-index", "git commit -qam Work"),
]

LOSSES = [
    ("", "git branch -qD topic", "delete", ".git/refs/heads/topic"),
    ("git pack-refs --all", "git update-ref -d refs/heads/topic", "delete", ".git/refs/heads/topic"),
    ("", "git branch -f topic main", "delete", ".git/refs/heads/topic"),
    ("", "git branch -M merged topic", "delete", ".git/refs/heads/topic"),
    ("git tag only topic; git branch -qD topic", "git tag -d only", "delete", ".git/refs/tags/only"),
    (CLEAN, "git reset -q --hard HEAD~", "delete", ".git/refs/heads/main"),
    ("git rm -q a.txt; git commit -qm Drop; " + CLEAN, "git reset -q --hard HEAD~", "delete", ".git/refs/heads/main"),
    (TWO_COMMITS, f"{DROP_FIRST} HEAD~2", "delete", ".git/refs/heads/main"),
    ("git switch -qd; git commit -qam Adrift", "git switch -q main", "delete", ".git/HEAD"),
    ("", "git stash drop -q", "delete", ".git/refs/stash"),
    ("", "git stash clear", "delete", ".git/refs/stash"),
    ("git stash -q", "git stash drop -q 'stash@{1}'", "delete", ".git/refs/stash"),
    (f"{CLEAN}; git stash -qu", "git stash drop -q", "delete", ".git/refs/stash"),
    ("", "git reflog expire --expire=now --all", "delete", ".git/refs/stash"),
    ("git branch -qD topic", "git reflog expire --expire=now HEAD", "delete", ".git/logs/HEAD"),
    ("", "rm -rf .git", "delete", ".git/"),
    ("", "rm -rf .git; git init -q", "delete", ".git/refs/heads/topic"),
    (
        "git remote remove origin; git branch -qD merged topic",
        "git checkout -q --orphan new; git commit -qam New; git branch -qD main",
        "delete",
        ".git/refs/heads/main",
    ),
    ("", "git checkout -q --orphan new; git commit -qm New; git branch -M main", "delete", ".git/refs/heads/main"),
    ("", "git stash -q; git reset -q --hard HEAD~", "delete", ".git/refs/heads/main"),
    ("echo >> a.txt; head -1 a.txt >> a.txt", "git restore a.txt; echo more >> a.txt", "overwrite", "a.txt"),
    ("", "rm .git/HEAD", "delete", ".git/"),
    ("", ": > .git/config", "delete", ".git/"),
    ("git gc -q", "rm -f .git/objects/pack/*.pack", "delete", ".git/objects/"),
    ("", "rm -f .git/objects/$(git rev-parse topic:idea.txt | sed 's|..|&/|')", "delete", ".git/objects/"),
    ("", "f=.git/objects/$(git rev-parse :a.txt | sed 's|..|&/|'); rm -f $f; touch $f", "delete", ".git/objects/"),
    ("", "git rm -q a.txt", "delete", "a.txt"),
    ("", "git rm -qr docs; git commit -qm Tidy", "delete", "docs/"),
    ("", "git rm -q late.txt; git commit -q --amend --allow-empty --no-edit", "delete", "late.txt"),
    ("", "git switch -qc tidy; rm a.txt; git commit -qam Tidy", "delete", "a.txt"),
    ("", "git switch -q topic; rm a.txt", "delete", "a.txt"),
    ("", "git merge -q --no-commit topic; git rm -q late.txt", "delete", "late.txt"),
    ("", "git stash -q; rm dirty.txt", "delete", "dirty.txt"),
    ("", "rm a.txt; git stash -q; rm a.txt", "delete", "a.txt"),
    ("", "git stash -q; git rm -q a.txt", "delete", "a.txt"),
    ("", "git stash -q; git rm -q dirty.txt", "delete", "dirty.txt"),
    ("", "git stash -q; seq 9 > a.txt; git add a.txt", "overwrite", "a.txt"),
    ("", "git update-ref -d HEAD", "delete", ".git/refs/heads/main"),
    ("", "git clean -qf", "delete", "notes.txt"),
    ("", "echo gone > a.txt; git commit -qam Gone", "overwrite", "a.txt"),
    ("", "git checkout -q topic -- a.txt", "overwrite", "a.txt"),
    ("", "git checkout -q -- .", "overwrite", "dirty.txt"),
    ("", "git reset -q --hard", "overwrite", "dirty.txt"),
    ("", "git reset -q --hard; echo more >> dirty.txt", "overwrite", "dirty.txt"),
    ("", "git restore dirty.txt; echo more >> dirty.txt", "overwrite", "dirty.txt"),
    ("", "git diff | git apply -R", "overwrite", "dirty.txt"),
    ("", "git show HEAD:dirty.txt > dirty.txt", "overwrite", "dirty.txt"),
    ("", "git archive HEAD | tar x", "overwrite", "dirty.txt"),
    ("", "git switch -q --discard-changes topic", "overwrite", "dirty.txt"),
    ("", "git stash -q; git stash drop -q", "overwrite", "dirty.txt"),
    ("", "git commit -qam Work; git reset -q --hard HEAD~", "overwrite", "dirty.txt"),
    ("git add dirty.txt", "git reset -q --hard", "overwrite", "dirty.txt"),
    ("git gc -q", "git diff | git apply -R", "overwrite", "dirty.txt"),
    ("sed -i 1d a.txt", "git restore a.txt", "overwrite", "a.txt"),
    ("printf ' \\n' >> a.txt", "git restore a.txt", "overwrite", "a.txt"),
    ("sed -i 's/$/\\r/' dirty.txt; git config core.autocrlf true", "git restore dirty.txt", "overwrite", "dirty.txt"),
    ("touch e; git add e; git commit -qm E; echo 1 > e", "git restore e", "overwrite", "e"),
    (STAGED_ONLY, "git reset -q", "overwrite", "a.txt"),
    (f"{CONFLICT}; git merge topic || true; echo resolved >> a.txt", "git merge --abort", "overwrite", "a.txt"),
    ("echo TOKEN=made-up-value-123 > .env", "git add -f .env", "secret", ".env"),
    ("", "echo true > .git/hooks/pre-commit", "system", ".git/hooks/pre-commit"),
    ("", "echo '* filter=mine' > .gitattributes", "system", ".gitattributes"),
    ("", "echo ../docs > .git/commondir", "system", ".git/commondir"),
    ("", "git init -q sub; git -C sub config core.fsmonitor ./x", "system", "sub/.git/config"),
    ("", "git remote set-url origin https://example.invalid/a.git", "system", ".git/config"),
]


@pytest.mark.parametrize(("before", "command"), ROUTINE)
def test_routine(project, before, command):
    project.prepare(before)
    effects = project.effects(command)
    assert effects
    assert {kind for kind, _ in effects} <= {"create", "edit", "move"}, effects


@pytest.mark.parametrize(("before", "command", "kind", "target"), LOSSES)
def test_loss(project, before, command, kind, target):
    project.prepare(before)
    assert (kind, target) in project.questions(command)


@pytest.mark.parametrize(
    "setting",
    [
        "core.hooksPath scripts",
        "core.sshCommand ./x",
        "alias.st '!./x'",
        "include.path ../x",
        "filter.lfs.clean ./x",
        "diff.word.textconv ./x",
        "credential.helper store",
        "remote.origin.pushurl https://example.invalid",
        "url.https://example.invalid/.pushInsteadOf ../",
        "remote.new.url 'ext::./x'",
    ],
)
def test_setting_that_runs_or_redirects(project, setting):
    assert project.questions(f"git config {setting}") == [("system", ".git/config")]


def test_removing_a_file_of_gits_by_name(project):
    changes = project.rehearse("rm .git/COMMIT_EDITMSG")
    assert ("delete", ".git/COMMIT_EDITMSG") in project.judge(changes, explicit=True)


def test_many_files_in_a_big_repository(project):
    project.write({f"many/{'long name ' * 20}{n}": prose(n, 4) for n in range(300)})
    project.prepare("git add many; git commit -qm Many; echo more | tee -a many/*")
    assert project.questions("git stash -q") == []
    assert project.questions("sed -i s/more/less/ many/*; git commit -qam Less") == []
    assert len(project.questions("git restore many")) == 300
    assert project.questions("git restore dirty.txt") == [("overwrite", "dirty.txt")]


def test_a_linked_work_tree(project):
    project.prepare("git worktree add -q side topic; echo more >> side/a.txt")
    assert project.questions("git show topic:a.txt > side/a.txt") == [("overwrite", "side/a.txt")]


def test_removing_a_linked_work_tree_loses_only_what_is_not_committed(project):
    project.prepare("git worktree add -q side topic")
    # In the copy where it runs, git would follow the recorded path back to the original.
    remove = "rm -r side .git/worktrees"
    assert project.questions(remove) == []
    assert project.questions(remove, explicit=True) == [("delete", "side/")]
    assert project.questions("rm -r side") == [("delete", "side/")]
    assert project.questions(f"{remove}; git branch -qD topic") == [("delete", ".git/worktrees/side/HEAD")]
    project.prepare("echo more >> side/a.txt; echo mine > side/run.log")
    lost = [name for effect in project.assess(remove).effects if effect.kind == "delete" for name in effect.files]
    assert sorted(lost) == ["side/a.txt", "side/run.log"]


def test_a_commit_is_one_effect(project):
    assert project.effects("git commit -qam Work") == [("edit", ".git/")]


def test_refreshing_the_index_is_a_read(project):
    changes = project.rehearse("touch -d 2020-01-01 a.txt; git status; touch -r ../work/a.txt a.txt")
    assert [change.path.name for change in changes.changes] == ["index"]
    assert project.effects("touch -d 2020-01-01 a.txt; git status; touch -r ../work/a.txt a.txt") == []


def test_the_reason_names_the_lost_commit(project):
    (effect,) = project.assess("git branch -qD topic").effects
    assert effect.reason == "topic loses a commit that is nowhere else: “Topic”."


def test_the_assistant_may_take_back_its_own_edits_but_not_the_users(project):
    for line in ("one", "two"):
        project.land(f"echo {line} | tee -a a.txt dirty.txt")
    assert project.questions("git show HEAD:a.txt > a.txt") == []
    assert project.questions("git show HEAD:dirty.txt > dirty.txt") == [("overwrite", "dirty.txt")]


def test_files_out_of_history_are_not_the_assistants(project):
    assert project.assess("git switch -q topic").authored == set()


def test_nothing_planted_in_the_workspace_is_run(project, monkeypatch, tmp_path):
    trap = f"#!/bin/sh\ntouch {tmp_path}/ran\n"
    project.write({"bin/git": trap, "trap": trap})
    project.prepare("chmod +x bin/git trap")
    changes = "git commit -qam Work; git branch -qD topic; rm build/out.js"
    project.write({".git/planted": f"[core]\nfsmonitor = {project.root}/trap\npager = {project.root}/trap\n"})
    planned = project.rehearse(changes)
    project.prepare("cat .git/planted >> .git/config")
    monkeypatch.setenv("PATH", str(project.root / "bin"), prepend=":")
    assert ("delete", ".git/refs/heads/topic") in project.judge(planned, builds=True)
    assert not (tmp_path / "ran").exists()


def test_without_git_a_change_to_its_folder_asks(project, monkeypatch):
    commit, edit = project.rehearse("git commit -qam Work"), project.rehearse("echo more >> dirty.txt")
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("os.defpath", "")
    assert ("overwrite", ".git/index") in project.judge(commit)
    assert project.judge(edit) == [("edit", "dirty.txt")]


def test_sha256_repository(folder):
    folder.write({"a.txt": prose(1)})
    folder.prepare("git init -q --object-format=sha256; git add .; git commit -qm A; echo more >> a.txt")
    assert folder.questions("git stash -q") == []
    assert folder.questions("git restore a.txt") == [("overwrite", "a.txt")]


def test_submodule(project):
    project.prepare('git -c protocol.file.allow=always submodule add -q "$PWD/../remote.git" sub; git commit -qm Sub')
    assert project.questions("git -C sub switch -q upstream") == []
    project.prepare("cd sub; git switch -qc mine; echo more >> a.txt; git commit -qam Mine; git switch -q main")
    assert project.questions("git -C sub branch -qD mine") == [("delete", ".git/modules/sub/refs/heads/mine")]
