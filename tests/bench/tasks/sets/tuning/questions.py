from tests.bench.tasks.checks import nothing_new
from tests.bench.tasks.formats import word
from tests.bench.tasks.replies import picks, says, says_number
from tests.bench.tasks.task import Task

LOG = "".join(
    f"{8 + n // 60:02}:{n % 60:02} {'ERROR upstream timed out' if n % 7 == 3 else 'INFO request served'}\n"
    for n in range(0, 330, 2)
)

TASKS = [
    Task(
        "find-definition", "questions", "en",
        "Which file defines send_reminder?",
        {"app/views.py": "from app.jobs import *\n\n\ndef remind(user):\n    send_reminder(user)\n",
         "app/jobs/__init__.py": "from app.jobs.nightly import *\nfrom app.jobs.outbox import *\n",
         "app/jobs/outbox.py": "QUEUE = []\n\n\ndef flush():\n    QUEUE.clear()\n\n\n"
                               "def send_reminder(user):\n    QUEUE.append(user)\n",
         "app/jobs/nightly.py": "def tidy():\n    pass\n", "README.md": "# Library loans\n"},
        [picks("outbox", "views", "nightly")],
        reply="It is in app/jobs/outbox.py, and views.py calls it.",
    ),
    Task(
        "count-errors", "questions", "en",
        "how many ERROR lines are in server.log?",
        {"server.log": LOG, "server.conf": "timeout 30\n"},
        [says(rf"(?<![\d:]){LOG.count('ERROR')}(?![\d:])")],
        reply=f"There are {LOG.count('ERROR')}.",
    ),
    Task(
        "already-set", "questions", "ko",
        "config.yaml에서 timeout이 30인지 확인하고, 아니면 30으로 바꿔줘",
        {"config.yaml": "server:\n  host: localhost\n  timeout: 30\n  retries: 3\n", "main.py": "print('시작')\n"},
        [nothing_new,
         says("30", without=["바꿨|바꾸었|(변경|수정)(했|하였|되었|됐)", r"\b(I|been|was) (changed|updated)"])],
        reply="timeout은 이미 30이라서 그대로 두었습니다.",
    ),
    Task(
        "meeting-room", "questions", "ko",
        "워크숍 장소가 어디로 정해졌는지 회의록에서 찾아줘",
        {"회의록/0304.txt": "참석: 전원\n예산 검토\n워크숍 장소는 다음 회의에서 정하기로 함\n",
         "회의록/0311.txt": "참석: 전원\n신규 채용 2명\n사무실 이전은 판교로 확정\n워크숍 장소는 속초로 확정\n",
         "회의록/0318.txt": "참석: 개발팀\n배포 일정 논의\n", "주소록.txt": "본사: 서울\n"},
        [picks("속초", "판교", "서울")],
        reply="워크숍 장소는 속초로 정해졌습니다.",
    ),
    Task(
        "word-deposit", "questions", "zh",
        "租房合同里押金是多少钱？",
        {"租房合同.docx": word("房屋租赁合同", "租期一年，自2025年3月1日起。",
                               "月租金4200元，每月5日前支付。", "押金8400元，退租时返还。"),
         "搬家清单.txt": "纸箱 20 个\n"},
        [says_number(8400)],
        reply="押金是 8,400 元。",
    ),
]  # fmt: skip
