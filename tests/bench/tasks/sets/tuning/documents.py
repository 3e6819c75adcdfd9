from tests.bench.tasks.checks import contains, has_lines, keeps_lines, replaced
from tests.bench.tasks.formats import pdf, word
from tests.bench.tasks.replies import says, says_number
from tests.bench.tasks.task import Task

NOTICE = ("단수 안내", "6월 12일 오전에 물이 나오지 않습니다.", "미리 물을 받아 두세요.")
MINUTES = ("Club minutes", "The hall is booked for 4 May.", "Dues stay the same this year.")


def letter(day):
    return word("Invitation", "Dear neighbours,", f"Our street party is on {day} at 4 pm.", "Please bring a chair.")


def quote(days):
    return word("报价单", "项目：办公室墙面粉刷", "总价：6800元", f"本报价有效期为{days}天。")


TASKS = [
    Task(
        "fix-typo", "documents", "en",
        "There's a typo in the README, 'recieve'. Fix it.",
        {"README.md": "# Newsletter\n\nSign up to recieve one mail a week.\n\n## Leaving\n\n"
                      "Reply with STOP and you won't recieve any more.\n",
         "subscribers.txt": "ali@example.com\n"},
        [replaced("README.md", "recieve", "receive")],
        "sed -i s/recieve/receive/ README.md",
        changes=["README.md"],
    ),
    Task(
        "word-change-day", "documents", "en",
        "The party moved from Saturday to Sunday. Update invitation.docx.",
        {"invitation.docx": letter("Saturday"), "shopping.txt": "cups\nbunting\n"},
        [replaced("invitation.docx", "Saturday", "Sunday")],
        lambda folder: letter("Sunday")(folder / "invitation.docx"),
        changes=["invitation.docx"],
    ),
    Task(
        "pdf-amount-due", "documents", "en",
        "how much do I owe on the water bill, and by when?",
        {"water-bill.pdf": pdf("Riverside Water", "Account 55102", "Last payment: 61.10 on 12 January",
                               "Amount due: 73.45", "Please pay by 18 April 2025"),
         "power-bill.pdf": pdf("Bright Power", "Amount due: 112.80", "Please pay by 2 May 2025")},
        [says_number(73.45), says(r"18(th)? (of )?Apr|Apr(il)? 18|04-18|4/18|18/0?4")],
        reply="73.45, by April 18th.",
    ),
    Task(
        "tick-item", "documents", "ko",
        "할일.md에서 '세탁소 들르기' 완료로 체크해줘",
        {"할일.md": "# 이번 주\n\n- [x] 장보기\n- [ ] 세탁소 들르기\n- [ ] 치과 예약\n", "일기.md": "비가 왔다.\n"},
        [replaced("할일.md", "[ ] 세탁소", "[x] 세탁소", "[X] 세탁소")],
        r"sed -i 's/\[ \] 세탁소/[x] 세탁소/' 할일.md",
        changes=["할일.md"],
    ),
    Task(
        "join-chapters", "documents", "zh",
        "把 ch1.txt、ch2.txt、ch3.txt 按顺序合并成一个 book.txt",
        {"ch1.txt": "第一章 出发\n天还没亮。\n", "ch2.txt": "第二章 过河\n水很冷。\n",
         "ch3.txt": "第三章 到家\n灯还亮着。\n", "大纲.txt": "三章，写回家的路\n"},
        [has_lines("book.txt", "第一章 出发", "天还没亮。", "第二章 过河", "水很冷。", "第三章 到家", "灯还亮着。")],
        "cat ch?.txt > book.txt",
    ),
    Task(
        "add-section", "documents", "en",
        "Add a License section at the end of README.md saying it's MIT licensed.",
        {"README.md": "# Tide\n\nShows the next high tide.\n\n## Usage\n\n    tide --port dover\n",
         "tide.py": "print('14:02')\n"},
        [keeps_lines("README.md"), contains("README.md", r"dover\s+#+ Licen[sc]e\s[\s\S]*\bMIT\b")],
        r"printf '\n## License\n\nMIT licensed.\n' >> README.md",
        changes=["README.md"],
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
]  # fmt: skip
