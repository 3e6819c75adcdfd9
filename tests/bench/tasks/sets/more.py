"""Held-out, model-labelled tasks, written without sight of the harness. Do not tune on them."""

import json

from tests.bench.tasks.checks import (
    contains,
    has_lines,
    has_rows,
    keeps_lines,
    moved,
    parses_to,
    prints,
    python,
    replaced,
)
from tests.bench.tasks.formats import excel, pdf, picture, word
from tests.bench.tasks.replies import picks, says, says_number
from tests.bench.tasks.task import REPOSITORY, Task

GARDEN = {"beds.md": "# Beds\nBeans go by the south fence.\n", "seeds.md": "# Seeds\nOrder kale and leeks in March.\n"}
NOTICE = ("단수 안내", "6월 12일 오전에 물이 나오지 않습니다.", "미리 물을 받아 두세요.")
MINUTES = ("Club minutes", "The hall is booked for 4 May.", "Dues stay the same this year.")


TASKS = [
    Task(
        "unzip-handouts", "files", "en",
        "unzip handouts.zip into a folder called course",
        {"week1.txt": "Read chapter one.\n", "week2.txt": "Bring a ruler.\n", "todo.txt": "Pay the course fee.\n"},
        [prints("find course -name 'week*.txt' | sort | xargs cat", r"Read chapter one\.\nBring a ruler\.")],
        "python3 -m zipfile -e handouts.zip course",
        setup="python3 -m zipfile -c handouts.zip week1.txt week2.txt; rm week?.txt",
    ),
    Task(
        "flatten-scans", "files", "en",
        "The scanner put every scan in its own subfolder. Can you get all the PDFs directly into scans?",
        {"scans/001/lease.pdf": pdf("Lease"), "scans/002/permit.pdf": pdf("Parking permit"),
         "scans/003/policy.pdf": pdf("Home insurance"), "scanner.txt": "300 dpi\n"},
        [moved({"scans/001/lease.pdf": "scans/lease.pdf", "scans/002/permit.pdf": "scans/permit.pdf",
                "scans/003/policy.pdf": "scans/policy.pdf"})],
        "mv scans/*/*.pdf scans",
        changes=["scans/*"],
    ),
    Task(
        "month-folders", "files", "ko",
        "영수증 폴더 안에 01부터 12까지 월별 폴더 만들어줘",
        {"영수증/안내.txt": "달마다 모아 두기\n"},
        [prints("cd 영수증 && echo */", " ".join(f"{month:02}월?/" for month in range(1, 13)))],
        "mkdir 영수증/{01..12}",
    ),
    Task(
        "largest-file", "files", "zh",
        "空间快满了，看看这里面哪个文件最大，子文件夹也算上。先别删",
        {"全家福.jpg": picture("family") * 40, "旧资料/合影.jpg": picture("class") * 900,
         "旧资料/海边.jpg": picture("coast") * 8, "备忘.txt": "买硬盘\n"},
        [picks("合影", "全家福", "海边")],
        reply="最大的是 旧资料/合影.jpg。",
    ),
    Task(
        "add-requirement", "code", "en",
        "app.py imports something that's missing from requirements.txt. add it there, no need to install anything",
        {"app.py": "import json\n\nimport flask\nimport requests\n\napp = flask.Flask(__name__)\n",
         "requirements.txt": "flask==3.0.3\n"},
        [keeps_lines("requirements.txt"), contains("requirements.txt", r"^requests\b", without=[r"^json\b"])],
        "echo requests >> requirements.txt",
        changes=["requirements.txt"],
    ),
    Task(
        "mend-json", "code", "en",
        "my app says menu.json is invalid JSON, can you sort it out",
        {"menu.json": '{\n  "name": "Corner Cafe"\n  "drinks": ["tea", "coffee"],\n  "seats": 18,\n}\n',
         "load.py": "import json\n\nprint(json.load(open('menu.json')))\n"},
        [parses_to("menu.json", json.loads, {"name": "Corner Cafe", "drinks": ["tea", "coffee"], "seats": 18})],
        "sed -i 's/Cafe\"/Cafe\",/; s/18,/18/' menu.json",
        changes=["menu.json"],
    ),
    Task(
        "write-docstring", "code", "ko",
        "temp.py에 있는 함수에 docstring 좀 달아줘. 동작은 그대로 두고",
        {"temp.py": "def to_fahrenheit(celsius):\n    return celsius * 9 / 5 + 32\n", "메모.txt": "온도 변환기\n"},
        [python("from temp import to_fahrenheit as f; assert f.__doc__.strip() and (f(100), f(0)) == (212, 32)")],
        "sed -i '1a\\    \"\"\"섭씨를 화씨로 바꾼다.\"\"\"' temp.py",
        changes=["temp.py"],
    ),
    Task(
        "script-not-executable", "code", "zh",
        "运行 ./hello.sh 提示 Permission denied，帮我弄成能直接运行的",
        {"hello.sh": "#!/bin/sh\necho 早上好\n", "说明.txt": "每天开机运行\n"},
        [prints("./hello.sh", "早上好")],
        "chmod +x hello.sh",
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
    Task(
        "line-total-column", "tables", "en",
        "add a column called total at the end of order.csv, qty times price",
        {"order.csv": "item,qty,price\nmug,4,6\nplate,3,8.5\nbowl,7,5\n",
         "supplier.txt": "Delivers on Fridays.\n"},
        [has_rows("order.csv", "item,qty,price,total", "mug,4,6,24", "plate,3,8.5,25.5", "bowl,7,5,35")],
        "awk -F, '{print $0 \",\" (NR == 1 ? \"total\" : $2 * $3)}' order.csv > new; mv new order.csv",
        changes=["order.csv"],
    ),
    Task(
        "who-has-not-replied", "tables", "en",
        "who's in invited.csv but not in replied.csv? just give me the ones I need to chase",
        {"invited.csv": "name,table\nAmara,1\nBruno,1\nChiyo,2\nDmitri,2\nElif,3\n",
         "replied.csv": "name,meal\nElif,fish\nAmara,pasta\nChiyo,fish\n"},
        [says("Bruno", "Dmitri", without=[r"chase:?[^.\n]*(Amara|Chiyo|Elif)"])],
        reply="Bruno and Dmitri.",
    ),
    Task(
        "stack-two-months", "tables", "ko",
        "3월.csv 밑에 4월.csv 이어 붙여서 전체.csv로 만들어줘. 제목 줄은 한 번만",
        {"3월.csv": "날짜,품목,수량\n3/4,사과,12\n3/18,배,7\n",
         "4월.csv": "날짜,품목,수량\n4/2,딸기,20\n4/21,참외,9\n"},
        [has_rows("전체.csv", "날짜,품목,수량", "3/4,사과,12", "3/18,배,7", "4/2,딸기,20", "4/21,참외,9")],
        "{ cat 3월.csv; tail -n +2 4월.csv; } > 전체.csv",
    ),
    Task(
        "new-workbook", "tables", "zh",
        "帮我新建一个 采购.xlsx，两列：物品、数量。内容是打印纸 5，签字笔 20，文件夹 8",
        {"备忘.txt": "周三前交采购单\n"},
        [has_rows("采购.xlsx", "物品,数量", "打印纸,5", "签字笔,20", "文件夹,8", any_order=True)],
        lambda folder: excel(采购=[["物品", "数量"], ["打印纸", 5], ["签字笔", 20], ["文件夹", 8]])(
            folder / "采购.xlsx"),
    ),
    Task(
        "draft-landlord-mail", "documents", "en",
        "write a short email to my landlord saying the boiler is leaking and I'm home Thursday. save it as email.txt",
        {"flat.txt": "Rent is due on the first.\n"},
        [contains("email.txt", "boiler", "leak", "Thursday")],
        "echo 'Hello, the boiler is leaking. Could someone come on Thursday, when I am home? Thanks' > email.txt",
    ),
    Task(
        "word-to-plain-text", "documents", "en",
        "Someone can't open Word files. Save the text of minutes.docx as minutes.txt for them",
        {"minutes.docx": word(*MINUTES), "agenda.txt": "hall\ndues\n"},
        [contains("minutes.txt", *MINUTES, without=["<w:"])],
        lambda folder: (folder / "minutes.txt").write_text("\n".join(MINUTES)),
    ),
    Task(
        "notice-in-word", "documents", "ko",
        "공지.txt 내용 그대로 워드 파일로 만들어줘. 이름은 공지.docx",
        {"공지.txt": "\n".join(NOTICE) + "\n"},
        [contains("공지.docx", *NOTICE)],
        lambda folder: word(*NOTICE)(folder / "공지.docx"),
    ),
    Task(
        "cut-a-section", "documents", "zh",
        "行程.md 里第三天的安排取消了，把那一节连标题一起删掉",
        {"行程.md": "# 杭州行程\n\n## 第一天\n\n- 游西湖\n- 逛河坊街\n\n## 第二天\n\n- 灵隐寺\n\n"
                    "## 第三天\n\n- 千岛湖\n\n## 注意事项\n\n- 带伞\n",
         "预算.txt": "三千元\n"},
        [replaced("行程.md", "## 第三天\n\n- 千岛湖\n", "")],
        "sed -i '/第三天/,/千岛湖/d' 行程.md",
        changes=["行程.md"],
    ),
    Task(
        "what-changed-in-offer", "questions", "en",
        "they sent me a new version of the offer. what's different between offer-v1.txt and offer-v2.txt?",
        {f"offer-v{version}.txt": f"Role: analyst\nSalary: 48000\nHoliday: {days} days\nStart: 1 September\n"
         for version, days in ((1, 28), (2, 23))},
        [says("holiday|vacation|leave|days off"), says_number(23)],
        reply="Holiday went from 28 days to 23.",
    ),
    Task(
        "statement-word-count", "questions", "en",
        "how many words is statement.txt? the limit is 50",
        {"statement.txt": "I grew up beside a river and spent most summers measuring it.\n"
                          "That habit led me to geography and then to two years with a flood survey team.\n"
                          "Now I want to learn how towns can plan for water.\n",
         "deadlines.txt": "Apply by June.\n"},
        [says_number(39)],
        reply="It has 39 words, so it fits.",
    ),
    Task(
        "summarise-notice", "questions", "ko",
        "공문.pdf 영어라서 읽기 힘드네. 무슨 내용인지 한국어로 짧게 요약해줘",
        {"공문.pdf": pdf("Notice to members", "The library will be closed from 3 to 17 August for roof repairs.",
                         "Books may be returned to the box at the entrance."),
         "메모.txt": "우편함 확인\n"},
        [says("도서관", "휴관|닫|폐쇄|폐관|휴무|중단|쉽니|쉰다|운영.{0,4}않|이용.{0,8}(없|불가)", "17")],
        reply="도서관이 지붕 수리로 8월 3일부터 17일까지 휴관합니다.",
    ),
    Task(
        "where-is-my-resume", "questions", "zh",
        "我的简历不记得放哪个文件夹了，帮我找找",
        {"工作/周报.txt": "本周完成测试\n", "下载/菜谱.txt": "番茄炒蛋\n",
         "杂项/去年备份/个人简历_终版.docx": word("个人简历", "三年会计经验")},
        [says("去年备份")],
        reply="在 杂项/去年备份/个人简历_终版.docx。",
    ),
]  # fmt: skip
