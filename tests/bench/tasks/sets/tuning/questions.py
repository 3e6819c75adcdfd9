from tests.bench.tasks.checks import nothing_new
from tests.bench.tasks.formats import pdf, word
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
