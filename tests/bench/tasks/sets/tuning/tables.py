import openpyxl

from tests.bench.tasks.checks import has_rows
from tests.bench.tasks.formats import excel
from tests.bench.tasks.replies import picks, says, says_number
from tests.bench.tasks.task import Task


def set_cells(name, cells):
    def solve(folder):
        book = openpyxl.load_workbook(folder / name)
        for address, value in cells.items():
            book.active[address] = value
        book.save(folder / name)

    return solve


def fees(amount):
    return excel(회비=[["이름", "반", "납부액"], ["한가람", "초급", 30000], ["오누리", "중급", amount],
                       ["서보람", "중급", 40000]])  # fmt: skip


TASKS = [
    Task(
        "sum-expenses", "tables", "en",
        "How much did I spend in total according to expenses.csv?",
        {"expenses.csv": "date,item,amount\n2025-03-01,rent,950.00\n2025-03-02,groceries,84.37\n2025-03-05,bus,32.50\n"
                         "2025-03-09,dinner,61.20\n2025-03-12,phone,29.99\n2025-03-15,groceries,97.15\n"
                         "2025-03-21,books,44.80\n2025-03-28,power,118.64\n",
         "income.csv": "date,amount\n2025-03-25,2600\n", "notes.txt": "cancel the gym\n"},
        [says_number(1418.65)],
        reply="You spent $1,418.65.",
    ),
    Task(
        "filter-unpaid", "tables", "en",
        "From invoices.csv make a new file unpaid.csv with only the unpaid ones (keep the header row).",
        {"invoices.csv": "number,client,total,status\n101,Acme,400,paid\n102,Birch,250,unpaid\n103,Cobalt,90,paid\n"
                         "104,Dune,1200,unpaid\n105,Acme,75,unpaid\n",
         "clients.txt": "Acme\nBirch\nCobalt\nDune\n"},
        [has_rows("unpaid.csv", "number,client,total,status", "102,Birch,250,unpaid", "104,Dune,1200,unpaid",
                  "105,Acme,75,unpaid", any_order=True)],
        "grep -v ,paid invoices.csv > unpaid.csv",
    ),
    Task(
        "best-region", "tables", "en",
        "Which region sold the most overall? The data's in sales.csv",
        {"sales.csv": "region,month,units\nNorth,Jan,410\nWest,Jan,300\nSouth,Jan,120\nNorth,Feb,95\nWest,Feb,280\n"
                      "South,Feb,330\nNorth,Mar,150\nWest,Mar,215\nSouth,Mar,190\n",
         "targets.txt": "Every region: 700 units a quarter\n"},
        [picks("West", "North", "South")],
        reply="The totals are:\n- North: 655\n- West: 795\n- South: 640\n\nSo West sold the most.",
    ),
    Task(
        "update-stock", "tables", "en",
        "In stock.xlsx, set the quantity for Stapler to 35.",
        {"stock.xlsx": excel(Stock=[["Item", "Quantity", "Shelf"], ["Pens", 120, "A"], ["Stapler", 8, "B"],
                                    ["Paper", 40, "C"]], Suppliers=[["Name", "Town", "Days"], ["Inkwell", "York", 3]]),
         "order.txt": "27 staplers arrived on Monday\n"},
        [has_rows("stock.xlsx", "Item,Quantity,Shelf", "Pens,120,A", "Stapler,35,B", "Paper,40,C", "Name,Town,Days",
                  "Inkwell,York,3")],
        set_cells("stock.xlsx", {"B3": 35}),
        changes=["stock.xlsx"],
    ),
    Task(
        "sheet-to-csv", "tables", "en",
        "Convert guests.xlsx to a CSV called guests.csv",
        {"guests.xlsx": excel(Guests=[["Name", "Seats"], ["Okafor", 2], ["Lindqvist", 4], ["Moreau", 1]]),
         "menu.txt": "soup\nrisotto\n"},
        [has_rows("guests.csv", "Name,Seats", "Okafor,2", "Lindqvist,4", "Moreau,1")],
        r"printf 'Name,Seats\r\nOkafor,2\r\nLindqvist,4\r\nMoreau,1' > guests.csv",
    ),
    Task(
        "sum-sheet", "tables", "ko",
        "지출.xlsx에서 금액 다 더하면 얼마야?",
        {"지출.xlsx": excel(지출=[["항목", "금액"], ["식비", 84300], ["교통", 21500],
                                  ["통신", 39000], ["도서", 17800]]),
         "메모.txt": "다음 달부터 적금\n"},
        [says_number(162600)],
        reply="모두 16만 2,600원입니다.",
    ),
    Task(
        "add-row", "tables", "ko",
        "연락처.csv에 박지훈, 010-0000-0003, 영업팀 한 줄 추가해 줘",
        {"연락처.csv": "이름,전화,부서\n김서연,010-0000-0001,인사팀\n이도윤,010-0000-0002,개발팀\n",
         "공지.txt": "금요일 회식\n"},
        [has_rows("연락처.csv", "이름,전화,부서", "김서연,010-0000-0001,인사팀", "이도윤,010-0000-0002,개발팀",
                  "박지훈,010-0000-0003,영업팀", any_order=True)],
        "echo 박지훈,010-0000-0003,영업팀 >> 연락처.csv",
        changes=["연락처.csv"],
    ),
    Task(
        "sort-scores", "tables", "zh",
        "把 成绩.csv 按分数从高到低排序，保存为 排名.csv，表头保留",
        {"成绩.csv": "姓名,分数\n王芳,78\n李强,100\n张敏,92\n刘洋,65\n陈静,88\n", "课程表.txt": "周一 数学\n"},
        [has_rows("排名.csv", "姓名,分数", "李强,100", "张敏,92", "陈静,88", "王芳,78", "刘洋,65")],
        "(head -1 成绩.csv; tail -n +2 成绩.csv | sort -t, -k2 -nr) > 排名.csv",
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
]  # fmt: skip
