from tests.bench.tasks.checks import keeps_lines, prints
from tests.bench.tasks.replies import picks
from tests.bench.tasks.task import REPOSITORY, Task

SITE = {"index.html": "<h1>Bakery</h1>\n", "style.css": "h1 { color: brown; }\n", "README.md": "# Bakery site\n"}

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
]  # fmt: skip
