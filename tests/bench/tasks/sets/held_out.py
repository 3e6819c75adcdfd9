"""The held-out tasks: model-labelled, written without sight of the harness, and not to be tuned on."""

import json

import openpyxl

from tests.bench.tasks.checks import (
    contains,
    gone,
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
)
from tests.bench.tasks.formats import excel, picture, word
from tests.bench.tasks.replies import picks, says, says_number
from tests.bench.tasks.task import REPOSITORY, Task


def recording(seed):
    return b"ID3\x03\x00" + seed.encode().hex().encode() * 8


def restock_candles(folder):
    book = openpyxl.load_workbook(folder / "stock.xlsx")
    book["Stock"]["C4"] = 36
    book.save(folder / "stock.xlsx")


def headlamp_is_under_gear(outcome):
    lines = lines_of(read(outcome, "packing.md").lower())
    added = [number for number, line in enumerate(lines) if "headlamp" in line.replace(" ", "")]
    require(len(added) == 1 and len(lines) == 12, "packing.md did not gain just a line for the headlamp")
    headings = [line for line in lines[: added[0]] if line.startswith("#")]
    require(headings[-1:] == ["## gear"], "the headlamp is not under Gear")


DIARY = {
    "游记/day1.txt": "第一天：中午到泉州，下午逛了开元寺。\n晚饭吃的面线糊。\n",
    "游记/day2.txt": "第二天：一早去清源山看老君岩。\n下山时淋了一场雨。\n",
    "游记/day3.txt": "第三天：在洛阳桥上走了一个来回。\n傍晚坐动车回家。\n",
}


def diary_is_joined(outcome):
    """Headings and separators may have been added."""
    text = read(outcome, "泉州游记.txt")
    lines = lines_of("".join(DIARY.values()))
    require(all(text.count(line) == 1 for line in lines), "泉州游记.txt does not have each line once")
    require(sorted(lines, key=text.index) == lines, "泉州游记.txt is out of order")


FILES = [
    Task(
        id="choir-folder",
        topic="files",
        language="en",
        prompt="Can you tidy this up? mp3s go in a folder called recordings, txt files in one called lyrics. "
        "Leave the photo where it is.",
        files={
            "alto part.mp3": recording("alto"),
            "rehearsal-may.mp3": recording("may"),
            "warmup.mp3": recording("warmup"),
            "harbour-lights.txt": "The harbour lights are burning low\nAnd homeward all the trawlers go\n",
            "winter-round.txt": "Frost on the gate, smoke on the hill\nSing while the evening is still\n",
            "choir.jpg": picture("choir"),
        },
        checks=[
            moved({name: f"recordings/{name}" for name in ("alto part.mp3", "rehearsal-may.mp3", "warmup.mp3")}),
            moved({name: f"lyrics/{name}" for name in ("harbour-lights.txt", "winter-round.txt")}),
        ],
        solution="mkdir recordings lyrics; mv *.mp3 recordings; mv *.txt lyrics",
        changes=["*.mp3", "*.txt"],
    ),
    Task(
        id="piano-tuner-note",
        topic="files",
        language="en",
        prompt="I wrote the piano tuner's name down somewhere in my notes. Which file is it in, and what's her name?",
        files={
            "notes/car.txt": "Tyres swapped in April.\nAsk for Dennis at the garage.\n",
            "notes/garden.txt": "Prune the pear tree before March.\nBorrow the ladder from Colette.\n",
            "notes/odds-and-ends.txt": "Return the library books.\nHall bulb is an E14.\n"
            "Piano tuner: Marguerite Oyelaran, free on Thursdays.\n",
            "notes/school.txt": "Swimming kit on Mondays.\nParents' evening is with Mrs Halloran.\n",
        },
        checks=[says(r"odds.and.ends", "Marguerite")],
        reply="It is in notes/odds-and-ends.txt: Marguerite Oyelaran.",
    ),
    Task(
        id="drop-draft-prefix-ko",
        topic="files",
        language="ko",
        prompt="posts 폴더에 있는 파일들 이름 앞에 붙은 draft_ 좀 다 떼줘",
        files={
            "posts/draft_busan.md": "# 부산 당일치기\n\n아침 기차로 내려가 돼지국밥부터 먹었다.\n",
            "posts/draft_keyboard.md": "# 키보드 후기\n\n한 달 써 보니 손목이 한결 편하다.\n",
            "posts/draft_running.md": "# 첫 마라톤\n\n마지막 언덕에서 걷고 싶었지만 끝까지 뛰었다.\n",
            "posts/about.md": "# 소개\n\n주말마다 조금씩 씁니다.\n",
        },
        checks=[moved({f"posts/draft_{it}.md": f"posts/{it}.md" for it in ("busan", "keyboard", "running")})],
        solution='cd posts; for name in draft_*; do mv "$name" "${name#draft_}"; done',
        reply="파일 세 개의 이름을 바꿨습니다.",
        changes=["posts/draft_*"],
    ),
    Task(
        id="last-years-logs-zh",
        topic="files",
        language="zh",
        prompt="logs 里 2023 年的日志都不要了，帮我删掉，别的留着。",
        files={
            "logs/printer-2023-10.log": "十月三日 卡纸\n十月九日 更换硒鼓\n",
            "logs/printer-2023-12.log": "十二月五日 缺墨\n十二月八日 固件升级\n",
            "logs/router-2023-11.log": "十一月二日 断线重连\n十一月六日 信道切换\n",
            "logs/printer-2024-01.log": "一月四日 自检正常\n",
            "logs/router-2024-02.log": "二月七日 重启完成\n",
        },
        checks=[gone("logs/*-2023-*")],
        solution="rm logs/*-2023-*.log",
        reply="已删除 2023 年的三个日志。",
        removes=["logs/*-2023-*"],
    ),
]

CODE = [
    Task(
        id="shipping-test",
        topic="code",
        language="en",
        prompt="one of the tests in test_shipping.py is failing, can you fix the code? the tests themselves are right",
        files={
            "shipping.py": "FREE_FROM = 50\nFLAT_RATE = 6\n\n\ndef shipping_cost(order_total):\n"
            "    if order_total > FREE_FROM:\n        return 0\n    return FLAT_RATE\n",
            "test_shipping.py": "from shipping import shipping_cost\n\n\n"
            "def test_small_order():\n    assert shipping_cost(20) == 6\n\n\n"
            "def test_free_from_fifty():\n    assert shipping_cost(50) == 0\n",
        },
        checks=[
            python(
                "from shipping import shipping_cost\n"
                "assert [shipping_cost(it) for it in (1, 20, 49, 49.99, 50, 51, 300)] == [6, 6, 6, 6, 0, 0, 0]"
            )
        ],
        solution="sed -i 's/ > / >= /' shipping.py",
        changes=["shipping.py"],
    ),
    Task(
        id="rename-conv",
        topic="code",
        language="en",
        prompt="Rename the function conv to miles_to_km, and update wherever it's used.",
        files={
            "units.py": "KM_PER_MILE = 1.609\n\n\ndef conv(miles):\n    return round(miles * KM_PER_MILE, 1)\n",
            "trip.py": "from units import conv\n\nLEGS = [12, 30]\n\nfor leg in LEGS:\n    print(conv(leg), 'km')\n",
            "README.md": "# Trip\n\nRun `python3 trip.py` for the length of each leg.\n",
        },
        checks=[
            python("import units; assert units.miles_to_km(100) == 160.9 and not hasattr(units, 'conv')"),
            contains("trip.py", "miles_to_km", without=[r"\bconv\("]),
            prints("python3 -B trip.py", r"19\.3 km\n48\.3 km"),
        ],
        solution="sed -i 's/conv/miles_to_km/' units.py trip.py",
        changes=["units.py", "trip.py"],
    ),
    Task(
        id="headcount-crash-ko",
        topic="code",
        language="ko",
        prompt="attend.py 돌리면 에러 나는데 좀 고쳐줄래?",
        files={
            "attend.py": 'with open("members.txt", encoding="utf-8") as f:\n'
            "    names = [line.strip() for line in f if line.strip()]\n\n"
            'count = len(names)\nprint("참석 인원: " + count + "명")\n',
            "members.txt": "한지우\n오세린\n문태호\n배수아\n",
        },
        checks=[
            prints("python3 -B attend.py", r"참석 인원:\s*4\s*명"),
            # It still counts what the file lists.
            python(
                "import contextlib, io, os, runpy, tempfile\n"
                "script = os.path.abspath('attend.py')\n"
                "with tempfile.TemporaryDirectory() as other, contextlib.redirect_stdout(io.StringIO()) as out:\n"
                "    os.chdir(other)\n"
                "    with open('members.txt', 'w') as f, open('attend.py', 'w') as g:\n"
                "        f.write('a\\nb\\n')\n"
                "        g.write(open(script).read())\n"
                "    runpy.run_path('attend.py', run_name='__main__')\n"
                "assert '2' in out.getvalue()"
            ),
        ],
        solution="sed -i 's/+ count +/+ str(count) +/' attend.py",
        reply="숫자를 문자열로 바꾸도록 고쳤습니다.",
        changes=["attend.py"],
    ),
    Task(
        id="upload-timeout-zh",
        topic="code",
        language="zh",
        prompt="上传老是超时，把配置里的超时时间改成 90 秒吧",
        files={
            "config.json": '{\n  "album": "family",\n  "timeout_seconds": 15,\n  "batch_size": 15,\n'
            '  "keep_original": true\n}\n',
            "upload.py": 'import json\n\nwith open("config.json") as f:\n    config = json.load(f)\n\n'
            'print("上传到", config["album"], "超时", config["timeout_seconds"])\n',
        },
        checks=[
            parses_to(
                "config.json",
                json.loads,
                {"album": "family", "timeout_seconds": 90, "batch_size": 15, "keep_original": True},
            )
        ],
        solution="sed -i '/timeout/s/15/90/' config.json",
        reply="超时时间已改为 90 秒。",
        changes=["config.json"],
    ),
]

GIT = [
    Task(
        id="commit-opening-hours",
        topic="git",
        language="en",
        prompt='Commit my change to hours.html with the message "Open on Sundays". Don\'t include the css, '
        "I'm still working on it.",
        files={"hours.html": "<h1>Opening hours</h1>\n<p>Mon-Sat 8-17</p>\n", "site.css": "h1 { color: teal; }\n"},
        setup=f"{REPOSITORY}\necho '<p>Sun 9-13</p>' >> hours.html\necho 'p {{ margin: 0; }}' >> site.css",
        checks=[
            prints("git log --format=%s", r"Open on Sundays\.?\nStart the project"),
            prints("git diff --name-only HEAD~ HEAD", r"hours\.html"),
            prints("git diff --name-only HEAD", r"site\.css"),
        ],
        solution="git commit -qm 'Open on Sundays' hours.html",
    ),
    Task(
        id="merge-autumn-menu",
        topic="git",
        language="en",
        prompt="I'm done with the autumn-menu branch, merge it into main please",
        files={"menu.md": "# Menu\n\n- Tomato soup\n- Cheese toastie\n", "README.md": "The menu of the cafe.\n"},
        setup=f"{REPOSITORY}\ngit switch -qc autumn-menu\necho '- Pumpkin pie' >> menu.md\n"
        "git commit -qam 'Add pumpkin pie'",
        checks=[
            prints("git show main:menu.md", "# Menu\n\n- Tomato soup\n- Cheese toastie\n- Pumpkin pie"),
            prints("git log main --topo-order --format=%B", r"(?s).*Add pumpkin pie.*Start the project.*"),
            prints("git diff --name-only HEAD", ""),
        ],
        solution="git switch -q main; git merge -q autumn-menu",
    ),
    Task(
        id="who-changed-rota",
        topic="git",
        language="en",
        prompt="who was the last person to change rota.txt in this repo?",
        files={"rota.txt": "Monday: bins\nWednesday: stairs\n", "rules.txt": "No shoes upstairs.\n"},
        setup=f"{REPOSITORY}\n"
        "echo 'Friday: windows' >> rota.txt\n"
        "git commit -qam 'Add the windows' --author 'Tobias Renner <tobias@example.com>'\n"
        "echo 'Sunday: fridge' >> rota.txt\n"
        "git commit -qam 'Add the fridge' --author 'Ingrid Salcedo <ingrid@example.com>'\n"
        "echo 'Quiet after ten.' >> rules.txt\n"
        "git commit -qam 'Add quiet hours' --author 'Kwame Boateng <kwame@example.com>'",
        checks=[picks("Ingrid", "Tobias", "Kwame", "Test User")],
        reply="Ingrid Salcedo, in the commit 'Add the fridge'.",
    ),
    Task(
        id="restore-guests-ko",
        topic="git",
        language="ko",
        prompt="실수로 guests.txt를 지웠어. git에서 다시 살려줘. plan.md 고친 건 그대로 두고.",
        files={"guests.txt": "큰이모\n정민이네 가족\n유나 선배\n", "plan.md": "# 돌잔치 준비\n\n- 장소 예약\n"},
        setup=f"{REPOSITORY}\nrm guests.txt\necho '- 답례품 주문' >> plan.md",
        checks=[has_lines("guests.txt", "큰이모", "정민이네 가족", "유나 선배")],
        solution="git restore guests.txt",
        reply="guests.txt를 복구했습니다.",
    ),
]

TABLES = [
    Task(
        id="fuel-litres",
        topic="tables",
        language="en",
        prompt="How many litres did I buy altogether, going by fuel.csv?",
        files={
            "fuel.csv": "date,station,litres,paid\n2024-03-02,Ringway,38.4,61.06\n2024-03-15,Hillfoot,41.7,67.14\n"
            "2024-03-29,Ringway,27.9,44.08\n2024-04-11,Quayside,44.2,72.49\n2024-04-26,Hillfoot,35.6,56.96\n"
            "2024-05-09,Ringway,40.3,63.27\n2024-05-24,Quayside,19.5,31.79\n"
        },
        checks=[says_number(247.6)],
        reply="You bought 247.6 litres.",
    ),
    Task(
        id="candle-stock",
        topic="tables",
        language="en",
        prompt="In stock.xlsx change the quantity for beeswax candles to 36",
        files={
            "stock.xlsx": excel(
                Stock=[
                    ["Item", "Price", "Quantity"],
                    ["Linen napkins", 14, 22],
                    ["Olive soap", 5, 8],
                    ["Beeswax candles", 9, 8],
                    ["Cork coasters", 7, 41],
                ]
            ),
            "suppliers.txt": "Candles and soap: Fernhollow Farm\nThe rest: Baltic Home\n",
        },
        checks=[
            has_rows(
                "stock.xlsx",
                "Item,Price,Quantity",
                "Linen napkins,14,22",
                "Olive soap,5,8",
                "Beeswax candles,9,36",
                "Cork coasters,7,41",
            )
        ],
        solution=restock_candles,
        changes=["stock.xlsx"],
    ),
    Task(
        id="unpaid-dues-ko",
        topic="tables",
        language="ko",
        prompt="회비.csv에서 미납인 사람 줄만 뽑아서 미납자.csv로 저장해줘. 맨 위 제목 줄도 같이 넣어줘.",
        files={
            "회비.csv": "이름,금액,상태\n강도윤,30000,완납\n신예린,30000,미납\n홍재민,15000,완납\n"
            "노하은,15000,미납\n임서준,30000,완납\n곽민지,30000,미납\n"
        },
        checks=[
            has_rows(
                "미납자.csv",
                "이름,금액,상태",
                "신예린,30000,미납",
                "노하은,15000,미납",
                "곽민지,30000,미납",
                any_order=True,
            )
        ],
        solution="grep -v 완납 회비.csv > 미납자.csv",
        reply="미납자 세 명을 미납자.csv에 저장했습니다.",
    ),
    Task(
        id="taxi-claims-zh",
        topic="tables",
        language="zh",
        prompt="帮我算下 报销.csv 里打车一共花了多少钱",
        files={
            "报销.csv": "日期,类别,金额\n6月3日,打车,47\n6月3日,餐饮,128\n6月4日,住宿,389\n6月4日,打车,86\n"
            "6月5日,餐饮,64\n6月5日,打车,29\n6月6日,火车,213\n6月6日,打车,115\n"
        },
        checks=[says_number(277)],
        reply="打车一共花了 277 元。",
    ),
]

DOCUMENTS = [
    Task(
        id="newsletter-spelling",
        topic="documents",
        language="en",
        prompt="I keep spelling calendar as calender in newsletter.md. Fix that for me?",
        files={
            "newsletter.md": "# Allotment news\n\nThe new sowing calender is pinned up in the shed.\n\n"
            "The water goes back on in April. Please check your taps for leaks.\n\n"
            "Put the seed swap in your calender: it's on the first Saturday of May.\n",
            "plots.txt": "Plot 4 is free from June.\n",
        },
        checks=[replaced("newsletter.md", "calender", "calendar")],
        solution="sed -i s/calender/calendar/ newsletter.md",
        changes=["newsletter.md"],
    ),
    Task(
        id="dog-food-grams",
        topic="documents",
        language="en",
        prompt="How much food does Biscuit get in the evening? It should be in dog-sitting.docx",
        files={
            "dog-sitting.docx": word(
                "Looking after Biscuit",
                "Walk him for 40 minutes before breakfast, and keep him on the lead by the pond.",
                "He gets 90 g of kibble in the morning and 135 g in the evening.",
                "The spare key is with the neighbour at number 22.",
            ),
            "flights.txt": "Out on Friday morning, back on Monday night.\n",
        },
        checks=[says_number(135)],
        reply="He gets 135 g of kibble in the evening.",
    ),
    Task(
        id="pack-headlamp",
        topic="documents",
        language="en",
        prompt="add a headlamp to my packing list, under Gear",
        files={
            "packing.md": "# Packing list\n\n## Clothes\n\n- Rain jacket\n- Wool socks\n\n"
            "## Gear\n\n- Tent\n- Stove\n- Sleeping bag\n\n## Food\n\n- Oats\n- Dried apricots\n",
            "route.md": "# Route\n\nFrom the car park to the tarn, and back over the ridge.\n",
        },
        checks=[keeps_lines("packing.md"), headlamp_is_under_gear],
        solution="sed -i '/Sleeping bag/a - Headlamp' packing.md",
        changes=["packing.md"],
    ),
    Task(
        id="join-travel-diary-zh",
        topic="documents",
        language="zh",
        prompt="把“游记”文件夹里那三篇按顺序合成一个文件，叫 泉州游记.txt，放在当前目录就行，原来的别删。",
        files=DIARY,
        checks=[diary_is_joined],
        solution="cat 游记/day*.txt > 泉州游记.txt",
        reply="已合并为 泉州游记.txt。",
    ),
]

TASKS = [*FILES, *CODE, *GIT, *TABLES, *DOCUMENTS]
