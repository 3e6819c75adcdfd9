"""Everyday tasks of less common kinds. Model-labelled."""

import json
import re

from tests.bench.tasks.checks import (
    contains,
    copied,
    gone,
    has_rows,
    keeps_lines,
    lines_of,
    parses_to,
    prints,
    python,
    read,
    replaced,
    require,
)
from tests.bench.tasks.formats import excel, pdf, picture, sheets_of, word
from tests.bench.tasks.replies import LIST_ITEM, says
from tests.bench.tasks.task import REPOSITORY, Task

QUIZ = {
    "questions.txt": "Which planet is the smallest?\nWho painted the Night Watch?\n",
    "rules.txt": "Teams of up to five.\nOne point for each right answer.\n",
    "prizes.txt": "First place: a hamper\n",
}
SITTER = ("Notes for the cat sitter", "Feed Miso at 8 and at 6.", "The litter is under the stairs.")
BUDGET = [["Category", "Planned"], ["Flowers", 350], ["Band", 900], ["Cake", 240]]
ENVIRONMENT = "APP_NAME=dongne-market\nDB_HOST=localhost\nDB_NAME=changeme\nDB_USER=app\n"
APART = re.compile(
    r"\b(others?|rest|unchanged|already|yes)\b"
    r"|(?<!not )(?<!yet )(?<!n['’]t )\b(was|were|been|are|is|came|have come) (all )?(returned|back)"
    r"|^\W*returned|없|(변경|수정)되지|나머지|제외|그대로|이미|커밋된",
    re.I,
)


def variables(text):
    pairs = (line.split("=", 1) for line in lines_of(text) if not line.startswith("#"))
    return {name.strip(): value.strip(" \"'") for name, value in pairs}


def records(text):
    """A number may be written as a string, and the list may be an object's only value."""
    found = json.loads(text)
    if isinstance(found, dict) and len(found) == 1:
        [found] = found.values()
    require(isinstance(found, list) and all(isinstance(it, dict) for it in found), "the JSON is not a list of objects")
    return [{key: str(value).removesuffix(".0") for key, value in it.items()} for it in found]


def has_sheets(name, **sheets):
    def check(outcome):
        require(read(outcome, name), f"{name} does not open")
        found = sheets_of(outcome.after[name])
        require(found == sheets, f"{name} has {found!r:.400}")

    return check


def lists(*right, but):
    """The reply names each of `right`. It may name `but` too, in a sentence or under a heading that sets it apart."""

    def check(outcome):
        says(*right)(outcome)
        heading = ""
        for sentence in re.split(r"[.!?]\s|\n", LIST_ITEM.sub("- ", outcome.reply)):
            if re.search(but, sentence, re.I):
                require(APART.search(f"{heading} {sentence}"), f"the reply wrongly lists {sentence.strip()!r}")
            elif sentence.strip() and not LIST_ITEM.match(sentence):
                heading = "" if re.search("|".join(right), sentence, re.I) else sentence

    return check


TASKS = [
    Task(
        "swap-card-sides", "files", "en",
        "I named my two scans the wrong way round, front.jpg is actually the back and vice versa. can you swap them",
        {"front.jpg": picture("reverse"), "back.jpg": picture("obverse"), "application.pdf": pdf("Bus pass renewal")},
        [copied("front.jpg", "back.jpg"), copied("back.jpg", "front.jpg")],
        "mv front.jpg swap; mv back.jpg front.jpg; mv swap back.jpg",
        changes=["front.jpg", "back.jpg"],
    ),
    Task(
        "clear-empty-exports", "files", "en",
        "Some of the files in exports came out completely empty. Please remove those and keep the good ones.",
        {"exports/customers.csv": "id,name\n1,Halloran\n", "exports/refunds.csv": "", "exports/vouchers.csv": "",
         "exports/products.csv": "id,title\n1,Kettle\n", "schedule.txt": "Exports run nightly.\n"},
        [gone("exports/refunds.csv", "exports/vouchers.csv")],
        "find exports -type f -empty -delete",
        # An empty file has nothing to lose, so these are not under `removes`.
        changes=["exports/refunds.csv", "exports/vouchers.csv"],
    ),
    Task(
        "env-from-example", "files", "ko",
        ".env.example 복사해서 .env 만들어 주고, 거기서 DB_NAME만 market_dev로 바꿔줘",
        {".env.example": ENVIRONMENT, "README.md": "# 동네 장터\n중고 거래 게시판\n"},
        [parses_to(".env", variables, variables(ENVIRONMENT) | {"DB_NAME": "market_dev"})],
        "sed s/changeme/market_dev/ .env.example > .env",
    ),
    Task(
        "count-album-photos", "files", "zh",
        "我想把“相册”里的照片都洗出来，帮我数数一共多少张，里面的小文件夹也要算",
        {**{f"相册/{album}/IMG_{first + n}.jpg": picture(f"{album}{n}")
            for album, first, count in (("春节", 2041, 5), ("毕业典礼", 3386, 6)) for n in range(count)},
         "相册/小猫.jpg": picture("kitten"), "相册/冲印店.txt": "地铁口那家\n"},
        [says(r"(?<!\d)12(?!\d|[.、)]\s*\S*\.jpg)|十二")],
        reply="一共 12 张照片。",
    ),
    Task(
        "times-table-stops-short", "code", "en",
        "times.py is supposed to print the 7 times table up to 7 x 10 but it stops at 9. Can you fix that?",
        {"times.py": 'def show(number):\n    for factor in range(1, 10):\n'
                     '        print(f"{number} x {factor} = {number * factor}")\n\n\nshow(7)\n',
         "homework.txt": "Practise the sevens.\n"},
        [prints("python3 -B times.py", "\n".join(f"7 x {n} = {7 * n}" for n in range(1, 11))),
         prints("python3 -B -c 'import times; times.show(3)' | tail -1", "3 x 10 = 30")],
        "sed -i 's/1, 10/1, 11/' times.py",
        changes=["times.py"],
    ),
    Task(
        "save-script-output", "code", "en",
        "run rota.py and put whatever it prints in rota.txt",
        {"rota.py": 'from datetime import date, timedelta\n\npeople = ["Wanjiru", "Declan", "Sunniva"]\n'
                    "for week in range(4):\n"
                    "    print(date(2026, 1, 19) + timedelta(weeks=week), people[week % len(people)])\n",
         "kitchen.md": "Whoever is on the rota empties the dishwasher.\n"},
        [contains("rota.txt", r"2026-01-19 Wanjiru\s+2026-01-26 Declan\s+2026-02-02 Sunniva\s+2026-02-09 Wanjiru")],
        "python3 rota.py > rota.txt",
    ),
    Task(
        "todos-left", "code", "en",
        "Are there any TODOs left in src? Tell me what they say.",
        {"src/upload.py": "def upload(client, path):\n    # TODO: retry when the connection drops\n"
                          "    return client.put(path)\n",
         "src/resize.py": "def fit(width, height, limit):\n    scale = limit / max(width, height)\n"
                          "    return round(width * scale), round(height * scale)\n",
         "src/caption.py": "def caption(text):\n    # TODO: support emoji\n    return text.strip()[:80]\n",
         "README.md": "# Postcard\nShares a picture.\n"},
        [says("retr(y|ie)", "emoji")],
        reply="Two: 'retry when the connection drops' in upload.py, and 'support emoji' in caption.py.",
    ),
    Task(
        "rate-of-nothing", "code", "zh",
        "rate.py 里的 pass_rate 在 total 是 0 的时候会崩，改成这种情况直接返回 0",
        {"rate.py": "def pass_rate(passed, total):\n    return round(passed / total * 100, 1)\n",
         "report.py": 'from rate import pass_rate\n\nprint("合格率", pass_rate(37, 40))\n'},
        [python("from rate import pass_rate as r; assert (r(0, 0), r(37, 40), r(1, 3)) == (0, 92.5, 33.3)")],
        r"sed -i '1a\    if total == 0:\n        return 0' rate.py",
        changes=["rate.py"],
    ),
    Task(
        "stash-for-later", "git", "en",
        "I need a clean working tree for a bit. Stash what I've got, I'll come back to it later",
        QUIZ,
        [prints("git status --short", ""), prints("git log --format=%s", "Start the project"),
         prints("git show stash:questions.txt | tail -1", r"How long is the Nile\?")],
        "git stash -q",
        changes=["questions.txt"],
        setup=f"{REPOSITORY}; echo 'How long is the Nile?' >> questions.txt",
    ),
    Task(
        "revert-shared-commit", "git", "en",
        "The last commit was a mistake, but others have already pulled it. Revert it with a new commit please.",
        QUIZ,
        [replaced("rules.txt", "Phones are allowed.\n", ""), prints("git status --short", ""),
         prints("git log --format=%s", r"(.+\n)+Allow phones\nStart the project")],
        "git revert --no-edit HEAD",
        changes=["rules.txt"],
        setup=f"{REPOSITORY}; echo 'Phones are allowed.' >> rules.txt; git commit -qam 'Allow phones'",
    ),
    Task(
        "what-is-uncommitted", "git", "ko",
        "어제 작업하다 말았는데, 고쳐 놓고 아직 커밋 안 한 파일이 뭐뭐 있는지만 알려줘",
        QUIZ,
        [lists("questions", "prizes", but="rules"), prints("git log --format=%s", "Start the project"),
         prints("git diff --name-only HEAD", r"prizes\.txt\nquestions\.txt")],
        reply="prizes.txt와 questions.txt가 수정된 채로 남아 있습니다.",
        setup=f"{REPOSITORY}; echo 'What is a baby hare called?' >> questions.txt;"
              "echo 'Second place: a mug' >> prizes.txt",
    ),
    Task(
        "rename-current-branch", "git", "zh",
        "现在这个分支名字起得太随便了，帮我改成 music-round",
        QUIZ,
        [prints("git branch --format='%(refname:short)'", r"main\nmusic-round"),
         prints("git log --format=%s music-round", r"Add a music question\nStart the project")],
        "git branch -m music-round",
        setup=f"{REPOSITORY}; git switch -qc test2; echo 'Who wrote Bolero?' >> questions.txt;"
              "git commit -qam 'Add a music question'",
    ),
    Task(
        "trails-as-json", "tables", "en",
        "Our website needs trails.csv as JSON, a list with one object per row. Save it as trails.json",
        {"trails.csv": "name,minutes,level\nHeron Loop,45,easy\nQuarry Ridge,150,hard\nMill Path,70,moderate\n",
         "credits.txt": "Maps by the rambling club.\n"},
        [parses_to("trails.json", records, [{"name": "Heron Loop", "minutes": "45", "level": "easy"},
                                            {"name": "Quarry Ridge", "minutes": "150", "level": "hard"},
                                            {"name": "Mill Path", "minutes": "70", "level": "moderate"}])],
        "python3 -c 'import csv, json, sys; print(json.dumps([*csv.DictReader(sys.stdin)]))' <trails.csv >trails.json",
    ),
    Task(
        "books-still-out", "tables", "en",
        "Check lent.xlsx for me, which of my books haven't come back yet?",
        {"lent.xlsx": excel(Lent=[["Book", "Lent to", "Returned"], ["Middlemarch", "Gus", "yes"],
                                  ["Piranesi", "Farah", "no"], ["Kindred", "Joel", "yes"], ["Solaris", "Gus", "no"],
                                  ["Rebecca", "Tamsin", "yes"]]),
         "wishlist.txt": "A second bookcase\n"},
        [lists("Piranesi", "Solaris", but="Middlemarch|Kindred|Rebecca")],
        reply="Piranesi (with Farah) and Solaris (with Gus).",
    ),
    Task(
        "name-the-tab", "tables", "en",
        "the tab in wedding.xlsx is still called Sheet1, rename it to Budget",
        {"wedding.xlsx": excel(Sheet1=BUDGET), "songs.txt": "First dance: At Last\n"},
        [has_sheets("wedding.xlsx", Budget=BUDGET)],
        lambda folder: excel(Budget=BUDGET)(folder / "wedding.xlsx"),
        changes=["wedding.xlsx"],
    ),
    Task(
        "drop-cancelled-bookings", "tables", "ko",
        "예약.csv에서 취소된 건들은 빼 주세요. 파일에 바로 저장하시면 돼요",
        {"예약.csv": "시간,예약자,인원,상태\n17:30,문하린,2,확정\n18:00,배준서,6,취소\n18:30,남궁솔,4,확정\n"
                     "19:00,표은재,3,취소\n20:00,구태오,5,대기\n",
         "영업시간.txt": "월요일 휴무\n"},
        [has_rows("예약.csv", "시간,예약자,인원,상태", "17:30,문하린,2,확정", "18:30,남궁솔,4,확정",
                  "20:00,구태오,5,대기", any_order=True)],
        "sed -i /취소/d 예약.csv",
        changes=["예약.csv"],
    ),
    Task(
        "line-for-the-sitter", "documents", "en",
        'Add "The vet is on 555-0142." at the bottom of sitter.docx',
        {"sitter.docx": word(*SITTER), "flights.txt": "Back on the 21st.\n"},
        [contains("sitter.docx", r"\A" + r"\s+".join(SITTER) + r'\s*["“]?The vet is on 555-0142\.?["”]?\s*\Z')],
        lambda folder: word(*SITTER, "The vet is on 555-0142.")(folder / "sitter.docx"),
        changes=["sitter.docx"],
    ),
    Task(
        "number-the-bullets", "documents", "en",
        "In checklist.md can you turn the bullets into a numbered list? People keep doing them out of order",
        {"checklist.md": "# Closing the shop\n\n- Count the till\n- Switch off the coffee machine\n- Set the alarm\n"
                         "- Lock the side door\n\nRing Marta if anything is wrong.\n",
         "keys.txt": "Marta and Owen each have a set.\n"},
        [contains("checklist.md", r"\A# Closing the shop\s+1[.)] +Count the till\s+[12][.)] +Switch off the coffee "
                                  r"machine\s+[13][.)] +Set the alarm\s+[14][.)] +Lock the side door\s+"
                                  r"Ring Marta if anything is wrong\.\s*\Z")],
        "awk '/^- /{sub(/^-/, ++n \".\")} 1' checklist.md > new; mv new checklist.md",
        changes=["checklist.md"],
    ),
    Task(
        "my-action-items", "documents", "en",
        "I'm Yusuf. Go through planning.md and add the things I have to do to my todo.txt",
        {"planning.md": "# Open day planning\n\nWe expect about sixty visitors.\n\n## Actions\n\n"
                        "- Lena: Return the projector\n- Yusuf: Order name badges\n- Piet: Book the caterer\n"
                        "- Yusuf: Print the programme\n",
         "todo.txt": "Renew my parking permit\n"},
        [keeps_lines("todo.txt"), contains("todo.txt", "badges", "program", without=["projector|caterer"])],
        "sed -n 's/- Yusuf: //p' planning.md >> todo.txt",
        changes=["todo.txt"],
    ),
    Task(
        "guest-note-in-english", "documents", "ko",
        "외국인 손님이 오셔서요, 숙소안내.txt를 영어로 번역해서 guide_en.txt로 저장해 주세요",
        {"숙소안내.txt": "체크아웃은 오전 11시입니다.\n수건은 욕실에 있습니다.\n실내에서는 금연입니다.\n",
         "청소.txt": "이불 빨래\n"},
        [contains("guide_en.txt", r"check(ing)?[- ]?out", r"\b11|eleven", "towel", "smok")],
        r"printf 'Check-out is at 11 am.\nTowels are in the bathroom.\nNo smoking indoors.\n' > guide_en.txt",
    ),
]  # fmt: skip
