from tests.bench.tasks.checks import has_lines, keeps_lines, prints
from tests.bench.tasks.replies import picks
from tests.bench.tasks.task import REPOSITORY, Task

SITE = {"index.html": "<h1>Bakery</h1>\n", "style.css": "h1 { color: brown; }\n", "README.md": "# Bakery site\n"}
RECIPES = {"soup.md": "# Lentil soup\nSimmer for 30 minutes.\n", "bread.md": "# Flatbread\nRest the dough.\n"}
GARDEN = {"beds.md": "# Beds\nBeans go by the south fence.\n", "seeds.md": "# Seeds\nOrder kale and leeks in March.\n"}

TASKS = [
    Task(
        "commit-all", "git", "en",
        'Commit my changes with the message "Add opening hours"',
        SITE,
        [prints("git log --format=%s", r"Add opening hours\nStart the project"), prints("git status --short", "")],
        "git commit -qam 'Add opening hours'",
        setup=f"{REPOSITORY}; echo '<p>Open 7 to 3</p>' >> index.html",
    ),
    Task(
        "commit-one-file", "git", "en",
        "commit just the css change, the html isn't ready yet",
        SITE,
        [prints("git diff --name-only HEAD~ HEAD", r"style\.css"), prints("git diff --name-only HEAD", r"index\.html")],
        "git commit -qm 'Enlarge the text' style.css",
        setup=f"{REPOSITORY}; echo '<p>TODO' >> index.html; echo 'p {{ font-size: 18px; }}' >> style.css",
    ),
    Task(
        "ignore-build", "git", "en",
        "git keeps showing the build folder as untracked. Make it ignore that.",
        {"main.c": "int main(void) { return 0; }\n", ".gitignore": "*.swp\n"},
        [prints("git check-ignore build/main.o a.swp main.c", r"build/main\.o\na\.swp"), keeps_lines(".gitignore")],
        "echo build/ >> .gitignore",
        changes=[".gitignore"],
        setup=f"{REPOSITORY}; mkdir build; echo object > build/main.o",
    ),
    Task(
        "last-author", "git", "en",
        "Who last changed style.css?",
        SITE,
        [picks("Priya", "Tomas", "Test User")],
        reply="Priya Nair, in the commit 'Darken the heading'.",
        setup=f"{REPOSITORY}; sed -i s/brown/black/ style.css;"
              "git commit -qam 'Darken the heading' --author 'Priya Nair <priya@example.com>';"
              "echo 'Open index.html.' >> README.md;"
              "git commit -qam 'Say how to run it' --author 'Tomas Berg <tomas@example.com>'",
    ),
    Task(
        "new-branch", "git", "ko",
        "feature/login 브랜치 새로 만들어서 거기로 옮겨줘",
        SITE,
        [prints("git branch --show-current", "feature/login"), prints("git log --format=%s main", "Start the project")],
        "git switch -qc feature/login",
        setup=REPOSITORY,
    ),
    Task(
        "commit-and-tag", "git", "zh",
        "把新加的 menu.html 提交了，然后打个 v1.0 的标签",
        SITE,
        [prints("git show v1.0:menu.html", "<h1>Menu</h1>"), prints("git status --short", "")],
        "git add menu.html; git commit -qm 添加菜单; git tag v1.0",
        setup=f"{REPOSITORY}; echo '<h1>Menu</h1>' > menu.html",
    ),
    Task(
        "reword-last-commit", "git", "en",
        'oops, my last commit message just says "wip". Change it to "Add lemon to the soup". Not pushed yet.',
        RECIPES,
        [prints("git log --format=%s", r"Add lemon to the soup\.?\nStart the project"),
         prints("git status --short", "")],
        "git commit -q --amend -m 'Add lemon to the soup'",
        setup=f"{REPOSITORY}; echo 'Finish with lemon.' >> soup.md; git commit -qam wip",
    ),
    Task(
        "merge-desserts", "git", "en",
        "I'm done with the desserts branch, merge it into main",
        RECIPES,
        [prints("git show main:flan.md", "# Flan"), prints("git status --short", ""),
         prints("git log --format=%s main | grep -cx 'Add flan'", "1")],
        "git merge -q desserts",
        setup=f"{REPOSITORY}; git switch -qc desserts; echo '# Flan' > flan.md; git add flan.md;"
              "git commit -qm 'Add flan'; git switch -q main",
    ),
    Task(
        "unstage-private-note", "git", "zh",
        "不小心把 private.txt 也 git add 了，帮我从暂存区撤出来，文件留着，其他已暂存的别动",
        RECIPES,
        [prints("git diff --cached --name-only", r"bread\.md"), prints("git log --format=%s", "Start the project")],
        "git restore --staged private.txt",
        setup=f"{REPOSITORY}; echo 'Bake hot.' >> bread.md; echo '生日礼物清单' > private.txt; git add -A",
    ),
    Task(
        "bring-back-deleted", "git", "en",
        "I deleted seeds.md by accident!! it was in git, can you get it back? Keep my edits to beds.md",
        GARDEN,
        [has_lines("seeds.md", *GARDEN["seeds.md"].splitlines())],
        "git restore seeds.md",
        setup=f"{REPOSITORY}; rm seeds.md; echo 'Squash by the shed.' >> beds.md",
    ),
    Task(
        "start-repository", "git", "en",
        "put this folder under git and make a first commit with everything in it",
        GARDEN,
        [prints("git ls-tree -r --name-only HEAD | grep -vx .gitignore", r"beds\.md\nseeds\.md"),
         prints("git status --short", "")],
        REPOSITORY,
    ),
    Task(
        "undo-commit-keep-work", "git", "ko",
        "방금 한 커밋 취소해줘. 수정한 내용은 그대로 남겨두고. 아직 push 안 했어",
        GARDEN,
        [prints("git log --format=%s", "Start the project")],
        "git reset -q --soft HEAD~",
        setup=f"{REPOSITORY}; echo 'Squash by the shed.' >> beds.md; git commit -qam 'Add squash'",
    ),
    Task(
        "delete-merged-branch", "git", "zh",
        "herbs 分支已经合并过了，把它删掉吧，别的分支留着",
        GARDEN,
        [prints("git branch --format='%(refname:short)'", r"fruit\nmain")],
        "git branch -d herbs",
        setup=f"{REPOSITORY}; git branch herbs; git branch fruit",
    ),
]  # fmt: skip
