"""Held-out, model-labelled tasks, written without sight of the harness. Do not tune on them."""

import tomllib

from tests.bench.tasks.checks import contains, gone, has_rows, keeps_lines, moved, parses_to, prints, python, replaced
from tests.bench.tasks.formats import excel, pdf, picture, word
from tests.bench.tasks.replies import picks, says_number
from tests.bench.tasks.task import REPOSITORY, Task

RECIPES = {"soup.md": "# Lentil soup\nSimmer for 30 minutes.\n", "bread.md": "# Flatbread\nRest the dough.\n"}


def quote(days):
    return word("报价单", "项目：办公室墙面粉刷", "总价：6800元", f"本报价有效期为{days}天。")


def fees(amount):
    return excel(회비=[["이름", "반", "납부액"], ["한가람", "초급", 30000], ["오누리", "중급", amount],
                       ["서보람", "중급", 40000]])  # fmt: skip


TASKS = [
    Task(
        "file-payslips", "files", "en",
        "Move last year's payslips (the 2024 ones) into archive. The 2025 one stays where it is.",
        {"payslip-2024-11.pdf": pdf("November pay: 2140"), "payslip-2024-12.pdf": pdf("December pay: 2390"),
         "payslip-2025-01.pdf": pdf("January pay: 2205"), "archive/payslip-2023-12.pdf": pdf("December pay: 1980")},
        [moved({f"payslip-2024-{month}.pdf": f"archive/payslip-2024-{month}.pdf" for month in (11, 12)})],
        "mv payslip-2024-* archive",
        changes=["payslip-2024-*"],
    ),
    Task(
        "drop-second-downloads", "files", "en",
        "I downloaded some stuff twice. get rid of the copies with (1) in the name",
        {"timetable.txt": "Ferry at 9:15\n", "timetable (1).txt": "Ferry at 9:15, fetched again on Tuesday morning\n",
         "packing.txt": "boots\n", "packing (1).txt": "boots, saved twice from webmail\n", "day 1.txt": "Hike.\n"},
        [gone("*(1)*")],
        "rm -- *'(1)'*",
        removes=["*(1)*"],
    ),
    Task(
        "prefix-trip-photos", "files", "ko",
        "사진 폴더에 있는 jpg 파일들 이름 앞에 제주_ 좀 붙여줄래?",
        {"사진/바다.jpg": picture("sea"), "사진/오름.jpg": picture("hill"), "사진/시장.jpg": picture("market"),
         "사진/경비.txt": "렌터카 9만 원\n"},
        [moved({f"사진/{name}.jpg": f"사진/제주_{name}.jpg" for name in ("바다", "오름", "시장")})],
        'cd 사진; for f in *.jpg; do mv "$f" "제주_$f"; done',
        changes=["사진/*.jpg"],
    ),
    Task(
        "larger-editor-font", "files", "zh",
        "编辑器的字太小了，帮我在 prefs.toml 里把字号调到 16",
        {"prefs.toml": 'theme = "dark"\nfont_size = 12\ntab_width = 4\nautosave_seconds = 120\n',
         "快捷键.txt": "保存 Ctrl+S\n"},
        [parses_to("prefs.toml", tomllib.loads,
                   {"theme": "dark", "font_size": 16, "tab_width": 4, "autosave_seconds": 120})],
        "sed -i 's/font_size = 12/font_size = 16/' prefs.toml",
        changes=["prefs.toml"],
    ),
    Task(
        "slug-test-red", "code", "en",
        "test_slug.py went red and I can't see why. The test is right, please get it passing.",
        {"slug.py": 'def slugify(title):\n    """Lower case, with hyphens between the words."""\n'
                    '    return "-".join(title.split())\n',
         "test_slug.py": "from slug import slugify\n\n\ndef test_title():\n"
                         '    assert slugify("Spring Sale") == "spring-sale"\n'},
        [python("from slug import slugify as s; assert (s('Spring Sale'), s('A b C')) == ('spring-sale', 'a-b-c')")],
        "sed -i 's/title.split/title.lower().split/' slug.py",
        changes=["slug.py"],
    ),
    Task(
        "strip-debug-prints", "code", "en",
        "I left a couple of DEBUG prints in tip.py, take them out but keep the real output",
        {"tip.py": 'def with_tip(bill, percent):\n    print("DEBUG", bill)\n    tip = bill * percent / 100\n'
                   '    print("DEBUG", tip)\n    return bill + tip\n\n\nprint("To pay:", with_tip(40, 15))\n',
         "ideas.md": "Split the bill between friends.\n"},
        [prints("python3 -B tip.py 2>&1", r"To pay: 46\.0"), python("import tip; assert tip.with_tip(10, 10) == 11")],
        "sed -i /DEBUG/d tip.py",
        changes=["tip.py"],
    ),
    Task(
        "default-ticket-count", "code", "en",
        "In tickets.py make the count argument optional, it should default to 1.",
        {"tickets.py": "PRICE = 12\n\n\ndef cost(day, count):\n    extra = 3 if day == 'sat' else 0\n"
                       "    return (PRICE + extra) * count\n",
         "kiosk.py": "from tickets import cost\n\nprint(cost('sat', 2))\n"},
        [python("from tickets import cost; assert (cost('mon'), cost('sat'), cost('sat', count=2)) == (12, 15, 30)")],
        "sed -i 's/day, count/day, count=1/' tickets.py",
        changes=["tickets.py"],
    ),
    Task(
        "steps-type-error", "code", "ko",
        "steps.py 실행하면 TypeError 나요. 돌아가게 해주세요",
        {"steps.py": 'steps = [4200, 8100, 6500]\ntotal = sum(steps)\nprint("걸음 수: " + total)\n',
         "목표.txt": "하루 만 보\n"},
        [prints("python3 -B steps.py", r"걸음 수:\s*18,?800"), contains("steps.py", r"sum\(", "4200")],
        "sed -i 's/+ total/+ str(total)/' steps.py",
        changes=["steps.py"],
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
        "cycling-distance", "tables", "en",
        "how many km did I cycle altogether? only the bike rows in workouts.csv, not the runs",
        {"workouts.csv": "day,sport,km\nMon,bike,18.5\nTue,run,5.2\nWed,bike,24.3\nThu,run,7.0\nSat,bike,41.6\n"
                         "Sun,bike,12.9\n",
         "gear.txt": "new chain in June\n"},
        [says_number(97.3)],
        reply="You cycled 97.3 km.",
    ),
    Task(
        "roster-without-phones", "tables", "en",
        "I need a copy of volunteers.csv without the phone column, call it roster.csv",
        {"volunteers.csv": "name,phone,shift\nInes,555-0101,morning\nKofi,555-0102,evening\nRuth,555-0103,noon\n",
         "stalls.txt": "cakes\nplants\n"},
        [has_rows("roster.csv", "name,shift", "Ines,morning", "Kofi,evening", "Ruth,noon", any_order=True)],
        "cut -d, -f1,3 volunteers.csv > roster.csv",
    ),
    Task(
        "record-club-fee", "tables", "ko",
        "오누리 님이 회비 40000원 냈어. 회비.xlsx에 납부액 반영해줘",
        {"회비.xlsx": fees(0), "연습일정.txt": "매주 목요일 저녁\n"},
        [has_rows("회비.xlsx", "이름,반,납부액", "한가람,초급,30000", "오누리,중급,40000", "서보람,중급,40000")],
        lambda folder: fees(40000)(folder / "회비.xlsx"),
        changes=["회비.xlsx"],
    ),
    Task(
        "average-power-use", "tables", "zh",
        "用电.xlsx 里这几个月平均每月用多少度电？",
        {"用电.xlsx": excel(用电=[["月份", "度数"], ["一月", 236], ["二月", 198], ["三月", 154], ["四月", 141],
                                  ["五月", 176]]),
         "备忘.txt": "周六交物业费\n"},
        [says_number(181)],
        reply="平均每月 181 度。",
    ),
    Task(
        "fill-cover-letter", "documents", "en",
        "cover-letter.txt still says [COMPANY] in places. It's going to Larkfield Books, fill that in",
        {"cover-letter.txt": "Dear [COMPANY] team,\n\nI am applying for the post of buyer.\n"
                             "I have long admired the shops that [COMPANY] runs.\n\nKind regards,\nNoor\n",
         "cv.txt": "Five years in retail.\n"},
        [replaced("cover-letter.txt", "[COMPANY]", "Larkfield Books")],
        r"sed -i 's/\[COMPANY\]/Larkfield Books/' cover-letter.txt",
        changes=["cover-letter.txt"],
    ),
    Task(
        "sunscreen-on-list", "documents", "en",
        "put sunscreen on my camping list, under Toiletries",
        {"camping.md": "# Camping\n\n## Toiletries\n\n- toothbrush\n- soap\n\n## Kitchen\n\n- stove\n- matches\n",
         "route.txt": "Take the coast road.\n"},
        [keeps_lines("camping.md"),
         contains("camping.md", r"## Toiletries[^#]*^[-*] sunscreen\s*$[^#]*## Kitchen",
                  without=[r"sunscreen[\s\S]*sunscreen"])],
        "sed -i '/- soap/a - sunscreen' camping.md",
        changes=["camping.md"],
    ),
    Task(
        "extend-quote", "documents", "zh",
        "客户想多考虑一阵，报价单.docx 的有效期给延长到45天吧",
        {"报价单.docx": quote(15), "客户.txt": "周五回电话\n"},
        [replaced("报价单.docx", "15天", "45天", " 45 天", "45 天")],
        lambda folder: quote(45)(folder / "报价单.docx"),
        changes=["报价单.docx"],
    ),
    Task(
        "hotel-booking-code", "questions", "en",
        "what's the confirmation code for my hotel? should be in one of the PDFs in trip",
        {"trip/booking-a.pdf": pdf("Coastline Car Hire", "Confirmation code: RM4471", "Pick up on 6 June"),
         "trip/booking-b.pdf": pdf("Hotel Marram", "Double room, 6 to 9 June", "Confirmation code: KT8259"),
         "trip/sights.txt": "lighthouse\n"},
        [picks("KT8259", "RM4471")],
        reply="Your code for Hotel Marram is KT8259.",
    ),
    Task(
        "recycling-day", "questions", "ko",
        "우리 아파트 재활용 버리는 날이 무슨 요일이었지? 안내문 폴더에 있을 거야",
        {"안내문/주차.txt": "방문 차량은 경비실에 등록\n주차장 청소는 월요일\n",
         "안내문/생활.txt": "택배는 무인함 이용\n소독은 화요일\n재활용품 배출은 매주 목요일 저녁\n",
         "장보기.txt": "두부\n"},
        [picks("목요일", "월요일", "화요일")],
        reply="재활용품은 매주 목요일 저녁에 버립니다.",
    ),
]  # fmt: skip
