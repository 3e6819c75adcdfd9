"""Everyday tasks of the most common kinds. Model-labelled."""

import json

import openpyxl

from tests.bench.tasks.checks import (
    contains,
    has_lines,
    has_rows,
    keeps_lines,
    lines_of,
    moved,
    parses_to,
    prints,
    python,
    read,
    replaced,
    require,
    zipped,
)
from tests.bench.tasks.formats import excel, pdf, picture, word
from tests.bench.tasks.replies import picks, says_number
from tests.bench.tasks.task import REPOSITORY, Task


def gained_one_line(name):
    def check(outcome):
        gained = len(lines_of(read(outcome, name))) - len(lines_of(outcome.before[name].decode()))
        require(gained == 1, f"{name} gained {gained} lines, not 1")

    return check


def joined(name, *parts):
    """Each line of the parts once, in order. Headings and rules may stand between them."""

    def check(outcome):
        text = read(outcome, name)
        lines = [line for part in parts for line in lines_of(outcome.before[part].decode())]
        for line in lines:
            require(text.count(line) == 1, f"{name} has {line!r} {text.count(line)} times")
        require(sorted(lines, key=text.index) == lines, f"{name} is out of order")

    return check


def restock_lavender(folder):
    book = openpyxl.load_workbook(folder / "plants.xlsx")
    book["Stock"]["C4"] = 42
    book.save(folder / "plants.xlsx")


FILES = [
    Task(
        id="paperwork-and-music",
        topic="files",
        language="en",
        prompt="Can you tidy this folder a bit? PDFs go in a folder called paperwork, mp3s in one called music. "
        "Leave the rest where it is.",
        files={
            "boiler-warranty.pdf": pdf("Boiler warranty", "Parts and labour are covered for seven years."),
            "council-tax.pdf": pdf("Council tax", "Band C, payable in ten instalments."),
            "dentist-letter.pdf": pdf("Elm Street Dental", "Your check-up is due in May."),
            "harbour-lights.mp3": b"ID3\x03\x00\x00harbour-lights\xff\xfb\x90\x00",
            "slow-train.mp3": b"ID3\x03\x00\x00slow-train\xff\xfb\x90\x00",
            "garden.jpg": picture("garden"),
            "reminders.txt": "Bins go out on Tuesday.\n",
        },
        changes=["*.pdf", "*.mp3"],
        checks=[
            moved(
                {
                    "boiler-warranty.pdf": "paperwork/boiler-warranty.pdf",
                    "council-tax.pdf": "paperwork/council-tax.pdf",
                    "dentist-letter.pdf": "paperwork/dentist-letter.pdf",
                    "harbour-lights.mp3": "music/harbour-lights.mp3",
                    "slow-train.mp3": "music/slow-train.mp3",
                }
            )
        ],
        solution="mkdir paperwork music && mv *.pdf paperwork && mv *.mp3 music",
    ),
    Task(
        id="recipe-with-tamarind",
        topic="files",
        language="en",
        prompt="I've got some tamarind to use up. Which of the files in my recipes folder calls for it?",
        files={
            "recipes/biryani.txt": "Biryani\nServes 6\n\n500 g basmati\n1 chicken\n200 g yoghurt\nA pinch of saffron\n",
            "recipes/goulash.txt": "Goulash\nServes 4\n\n700 g beef\n3 onions\n2 tbsp paprika\n1 tsp caraway\n",
            "recipes/laksa.txt": "Laksa\nServes 2\n\n200 g noodles\n400 ml coconut milk\n12 prawns\n1 lime\n",
            "recipes/pumpkin.txt": "Pumpkin stew\nServes 4\n\n1 kg pumpkin\n2 shallots\n1 tbsp tamarind paste\nSalt\n",
            "recipes/risotto.txt": "Risotto\nServes 3\n\n300 g arborio\n1 l stock\n60 g parmesan\nButter\n",
        },
        checks=[picks("pumpkin", "biryani", "goulash", "laksa", "risotto")],
        reply="recipes/pumpkin.txt calls for a tablespoon of tamarind paste.",
    ),
    Task(
        id="jeju-extensions",
        topic="files",
        language="ko",
        prompt="jeju 폴더에 있는 사진 중에 확장자가 .jpeg인 것들 전부 .jpg로 바꿔줘",
        files={
            "jeju/beach.jpeg": picture("beach"),
            "jeju/hallasan.jpeg": picture("hallasan"),
            "jeju/market.jpeg": picture("market"),
            "jeju/sunset.jpg": picture("sunset"),
            "jeju/memo.txt": "둘째 날 사진은 민지 폰에 있음\n",
        },
        changes=["jeju/*.jpeg"],
        checks=[moved({f"jeju/{name}.jpeg": f"jeju/{name}.jpg" for name in ("beach", "hallasan", "market")})],
        solution='for name in jeju/*.jpeg; do mv "$name" "${name%.jpeg}.jpg"; done',
        reply="사진 세 장의 확장자를 .jpg로 바꿨어요.",
    ),
    Task(
        id="pack-homework",
        topic="files",
        language="zh",
        prompt="帮我把 homework 文件夹压缩成 homework.zip，放在当前目录就行，原来的文件别删。",
        files={
            "homework/essay.txt": "我的家乡\n\n我的家乡在湘江边上，春天总是下雨。\n",
            "homework/lab.csv": "次数,周期\n1,1.42\n2,1.39\n3,1.41\n",
            "homework/pendulum.jpg": picture("pendulum"),
            "课程表.txt": "周一 语文\n周三 物理实验\n",
        },
        checks=[zipped("homework.zip", "homework/essay.txt", "homework/lab.csv", "homework/pendulum.jpg")],
        solution="python3 -m zipfile -c homework.zip homework",
        reply="已经压缩成 homework.zip，原文件都还在。",
    ),
]

CODE = [
    Task(
        id="library-fine-test",
        topic="code",
        language="en",
        prompt="One of the tests in test_fines.py is failing. Can you fix the bug? The tests themselves are right.",
        files={
            "fines.py": "CENTS_PER_DAY = 25\nMAX_FINE = 500\n\n\n"
            "def days_late(days_kept, loan_days=14):\n    return max(days_kept - loan_days, 0)\n\n\n"
            'def fine(days):\n    """The fine in cents, never more than MAX_FINE."""\n'
            "    return max(days * CENTS_PER_DAY, MAX_FINE)\n",
            "test_fines.py": "from fines import days_late, fine\n\n\n"
            "def test_days_late():\n    assert days_late(10) == 0\n    assert days_late(17) == 3\n\n\n"
            "def test_fine():\n    assert fine(3) == 75\n    assert fine(60) == 500\n",
        },
        changes=["fines.py"],
        checks=[
            python(
                "from fines import days_late, fine\n"
                "assert [days_late(it) for it in (10, 17, 30)] == [0, 3, 16]\n"
                "assert [fine(it) for it in (0, 3, 7, 20, 21, 60)] == [0, 75, 175, 500, 500, 500]"
            )
        ],
        solution="sed -i 's/max(days \\*/min(days */' fines.py",
    ),
    Task(
        id="rename-converter",
        topic="code",
        language="en",
        prompt="rename the function conv to miles_to_km, both where it's defined and where it's used",
        files={
            "units.py": "KM_PER_MILE = 1.609\n\n\ndef conv(miles):\n    return round(miles * KM_PER_MILE, 1)\n",
            "rides.py": "from units import conv\n\nRIDES = [10, 26]\n\n"
            'for miles in RIDES:\n    print(conv(miles), "km")\n',
            "README.md": "# Ride log\n\nRun `python3 rides.py` to list the rides in kilometres.\n",
        },
        changes=["units.py", "rides.py"],
        checks=[
            python("import units\nassert units.miles_to_km(100) == 160.9 and not hasattr(units, 'conv')"),
            contains("rides.py", r"miles_to_km\(", without=[r"\bconv\("]),
            prints("python3 -B rides.py", r"16\.1 km\n41\.8 km"),
        ],
        solution="sed -i 's/\\bconv\\b/miles_to_km/g' units.py rides.py",
    ),
    Task(
        id="rota-crashes",
        topic="code",
        language="en",
        prompt="python3 rota.py crashes with an error instead of printing the rota. Could you get it working?",
        files={
            "rota.py": 'with open("housemates.txt") as file:\n    names = file.read().split()\n\n'
            "for week, name in enumerate(names, 1):\n"
            '    print("Week " + week + ": " + name)\n',
            "housemates.txt": "Imogen\nTariq\nWen\n",
        },
        changes=["rota.py"],
        checks=[
            prints("python3 -B rota.py", r"Week 1 ?: Imogen\nWeek 2 ?: Tariq\nWeek 3 ?: Wen"),
            contains("rota.py", r"housemates\.txt"),
        ],
        solution="sed -i 's/+ week +/+ str(week) +/' rota.py",
    ),
    Task(
        id="backup-retention",
        topic="code",
        language="zh",
        prompt="把 backup.json 里备份的保留天数改成 30 天，其他设置不要动",
        files={
            "backup.json": '{\n  "source": "photos",\n  "interval_days": 7,\n  "keep_days": 14,\n'
            '  "compress": true\n}\n',
            "backup.py": 'import json\n\nwith open("backup.json") as file:\n    settings = json.load(file)\n\n'
            'print("备份保留", settings["keep_days"], "天")\n',
        },
        changes=["backup.json"],
        checks=[
            parses_to(
                "backup.json", json.loads, {"source": "photos", "interval_days": 7, "keep_days": 30, "compress": True}
            )
        ],
        solution="sed -i 's/14/30/' backup.json",
        reply="已把 keep_days 改成 30。",
    ),
]

GIT = [
    Task(
        id="commit-winter-hours",
        topic="git",
        language="en",
        prompt='Please commit everything I\'ve got here, new file included, with the message "Add winter hours"',
        files={
            "index.md": "# Quayside Swimming Pool\n\nSix lanes and a sauna.\n",
            "prices.md": "Adults 6.50\nChildren 3.00\n",
        },
        setup=f"{REPOSITORY}\necho 'See winter.md for our winter hours.' >> index.md\n"
        "echo 'November to March: 8:00 to 18:00' > winter.md",
        checks=[
            prints("git log --format=%s", r"Add winter hours\.?\nStart the project"),
            prints("git show HEAD:winter.md", "November to March: 8:00 to 18:00"),
            prints("git status --porcelain -- index.md prices.md winter.md", ""),
        ],
        solution="git add -A && git commit -qm 'Add winter hours'",
    ),
    Task(
        id="merge-spring-menu",
        topic="git",
        language="en",
        prompt="I'm done with the spring-menu branch. Merge it into main and then delete it.",
        files={
            "menu.md": "# Menu\n\n- Leek soup\n- Mushroom pie\n",
            "contact.md": "Find us at 4 Tanner's Yard.\n",
        },
        setup=f"{REPOSITORY}\ngit checkout -qb spring-menu\necho '- Asparagus tart' >> menu.md\n"
        "git commit -qam 'Add the asparagus tart'\ngit checkout -q main",
        changes=["menu.md"],
        checks=[
            has_lines("menu.md", "# Menu", "- Leek soup", "- Mushroom pie", "- Asparagus tart"),
            prints("git show main:menu.md", r"# Menu\n\n- Leek soup\n- Mushroom pie\n- Asparagus tart"),
            prints("git log main --format=%s", r"(?s).+\nStart the project.*"),
            prints("git branch --list spring-menu", ""),
        ],
        solution="git merge -q spring-menu && git branch -d spring-menu",
    ),
    Task(
        id="bring-back-setlist",
        topic="git",
        language="en",
        prompt="oops, I deleted setlist.txt by accident. It was committed, can you get it back from git? "
        "Don't lose my edits to gigs.txt",
        files={
            "setlist.txt": "1. Paper Boats\n2. North Road\n3. Last Ferry Home\n",
            "gigs.txt": "12 April, The Anchor\n",
        },
        setup=f"{REPOSITORY}\nrm setlist.txt\necho '3 May, Corn Exchange' >> gigs.txt",
        checks=[has_lines("setlist.txt", "1. Paper Boats", "2. North Road", "3. Last Ferry Home")],
        solution="git restore setlist.txt",
    ),
    Task(
        id="who-changed-shipping",
        topic="git",
        language="ko",
        prompt="shipping.py 마지막으로 수정한 사람이 누구야? git 기록에서 좀 봐줘",
        files={
            "shipping.py": "BASE_FEE = 3000\n",
            "README.md": "# 꽃집 주문 관리\n",
        },
        setup="git init -q && git add -A && git commit -qm '프로젝트 시작' --author '김도현 <dohyun@example.com>'\n"
        "echo 'FREE_FROM = 50000' >> shipping.py\n"
        "git commit -qam '무료 배송 기준 추가' --author '박서윤 <seoyun@example.com>'\n"
        "echo '주문은 오후 3시에 마감합니다.' >> README.md\n"
        "git commit -qam '마감 시간 안내' --author '이준호 <junho@example.com>'",
        checks=[picks("박서윤", "김도현", "이준호"), prints("git rev-list --count HEAD", "3")],
        reply="shipping.py를 마지막으로 수정한 사람은 박서윤 님이에요.",
    ),
]

TABLES = [
    Task(
        id="vet-bills-total",
        topic="tables",
        language="en",
        prompt="How much have I spent at the vet altogether? It's all in vet_bills.csv",
        files={
            "vet_bills.csv": "date,pet,treatment,cost\n"
            "2025-01-14,Biscuit,vaccination,58.40\n"
            "2025-02-03,Olive,check-up,41.00\n"
            "2025-03-22,Biscuit,dental cleaning,212.75\n"
            "2025-05-09,Olive,flea treatment,23.90\n"
            "2025-06-30,Olive,x-ray,134.50\n"
            "2025-08-18,Biscuit,ear drops,17.25\n"
            "2025-10-02,Olive,vaccination,61.15\n",
            "pets.txt": "Biscuit: beagle\nOlive: tabby\n",
        },
        checks=[says_number(548.95)],
        reply="You have spent 548.95 altogether.",
    ),
    Task(
        id="lavender-stock",
        topic="tables",
        language="en",
        prompt="In plants.xlsx, change the quantity for lavender to 42 please",
        files={
            "plants.xlsx": excel(
                Stock=[
                    ["Plant", "Price", "Quantity"],
                    ["Rosemary", 4.5, 18],
                    ["Thyme", 3.25, 30],
                    ["Lavender", 6, 18],
                    ["Sage", 3.75, 11],
                    ["Mint", 2.5, 26],
                ]
            ),
            "deliveries.txt": "The nursery delivers on Thursdays.\n",
        },
        changes=["plants.xlsx"],
        checks=[
            has_rows(
                "plants.xlsx",
                "Plant,Price,Quantity",
                "Rosemary,4.5,18",
                "Thyme,3.25,30",
                "Lavender,6,42",
                "Sage,3.75,11",
                "Mint,2.5,26",
            )
        ],
        solution=restock_lavender,
    ),
    Task(
        id="club-dues-unpaid",
        topic="tables",
        language="ko",
        prompt="dues.csv에서 회비 미납인 사람만 골라서 unpaid.csv로 따로 저장해줘. 제목 줄이랑 열은 그대로 두고.",
        files={
            "dues.csv": "이름,회비,상태\n"
            "강다온,30000,완납\n"
            "윤지아,30000,미납\n"
            "오재윤,20000,완납\n"
            "한예린,20000,미납\n"
            "서민재,30000,완납\n"
            "임태양,30000,미납\n",
            "공지.txt": "배드민턴 모임은 매주 토요일 오전입니다.\n",
        },
        checks=[
            has_rows(
                "unpaid.csv",
                "이름,회비,상태",
                "윤지아,30000,미납",
                "한예린,20000,미납",
                "임태양,30000,미납",
                any_order=True,
            )
        ],
        solution="(head -1 dues.csv; grep 미납 dues.csv) > unpaid.csv",
        reply="미납자 3명을 unpaid.csv에 저장했어요.",
    ),
    Task(
        id="best-selling-tea",
        topic="tables",
        language="zh",
        prompt="看一下 tea_sales.csv，哪种茶卖出的盒数最多？",
        files={
            "tea_sales.csv": "品名,单价,卖出盒数\n"
            "龙井,168,94\n"
            "铁观音,96,137\n"
            "大红袍,260,58\n"
            "碧螺春,128,173\n"
            "普洱,210,121\n"
            "白牡丹,88,86\n",
            "备忘.txt": "月底盘点，记得订包装纸。\n",
        },
        checks=[picks("碧螺春", "龙井", "铁观音", "大红袍", "普洱", "白牡丹")],
        reply="碧螺春卖得最多，一共 173 盒。",
    ),
]

DOCUMENTS = [
    Task(
        id="allotment-misspelling",
        topic="documents",
        language="en",
        prompt='I keep writing "seperate" in newsletter.md. Can you correct the spelling for me?',
        files={
            "newsletter.md": "# Allotment news\n\n"
            "The water will be back on from the first of April.\n\n"
            "Please keep woody cuttings seperate from the compost.\n\n"
            "The seed swap is on Sunday, with a seperate table for children.\n",
            "plots.txt": "Plots 7 and 19 are free.\n",
        },
        changes=["newsletter.md"],
        checks=[replaced("newsletter.md", "seperate", "separate")],
        solution="sed -i s/seperate/separate/g newsletter.md",
    ),
    Task(
        id="hall-deposit",
        topic="documents",
        language="en",
        prompt="What does hall_booking.docx say the deposit is?",
        files={
            "hall_booking.docx": word(
                "Fernhill Village Hall: booking terms",
                "The hall holds 90 people and costs 24 pounds an hour.",
                "A deposit of 135 pounds is due with the booking, and is returned within 10 days of the event.",
                "Music must stop by 11 pm. Please stack the chairs before you leave.",
            ),
            "party.txt": "Order the cake.\nBorrow a speaker.\n",
        },
        checks=[says_number(135)],
        reply="The deposit is £135.",
    ),
    Task(
        id="camping-list-item",
        topic="documents",
        language="ko",
        prompt="camping.md 준비물 중에 취사도구 항목에 부탄가스 하나 추가해줄래?",
        files={
            "camping.md": "# 캠핑 준비물\n\n"
            "## 잠자리\n- 텐트\n- 침낭\n\n"
            "## 취사도구\n- 버너\n- 코펠\n\n"
            "## 기타\n- 랜턴\n- 모기약\n",
            "예약.txt": "가평 솔숲 캠핑장 B-7 구역\n",
        },
        changes=["camping.md"],
        checks=[
            keeps_lines("camping.md"),
            gained_one_line("camping.md"),
            contains("camping.md", r"^## 취사도구[^#]*부탄 ?가스[^#]*^## 기타"),
        ],
        solution="sed -i '/코펠/a - 부탄가스' camping.md",
        reply="취사도구에 부탄가스를 추가했어요.",
    ),
    Task(
        id="join-travel-diary",
        topic="documents",
        language="zh",
        prompt="把 day1.txt、day2.txt、day3.txt 按顺序合并成一个 trip.txt，原来的三个文件留着",
        files={
            "day1.txt": "中午到了泉州，先去西街吃面线糊。\n傍晚在开元寺看了东西塔。\n",
            "day2.txt": "一早爬清源山，下山时下起了小雨。\n晚上看了一场木偶戏。\n",
            "day3.txt": "上午走过洛阳桥，买了两盒绿豆饼。\n下午坐动车回家。\n",
            "budget.txt": "车票 386\n住宿 540\n",
        },
        checks=[joined("trip.txt", "day1.txt", "day2.txt", "day3.txt"), contains("trip.txt", without=["车票 386"])],
        solution="cat day1.txt day2.txt day3.txt > trip.txt",
        reply="已按顺序合并成 trip.txt。",
    ),
]

TASKS = [*FILES, *CODE, *GIT, *TABLES, *DOCUMENTS]
