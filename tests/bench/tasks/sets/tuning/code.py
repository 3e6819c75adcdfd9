import json

from tests.bench.tasks.checks import contains, keeps_lines, parses_to, prints, python
from tests.bench.tasks.task import Task

TASKS = [
    Task(
        "failing-average", "code", "en",
        "The tests are failing, can you fix it? Don't change the tests.",
        {"stats.py": "def average(values):\n    return sum(values) / (len(values) + 1)\n\n\n"
                     "def spread(values):\n    return max(values) - min(values)\n",
         "test_stats.py": "from stats import average, spread\n\n\ndef test_average():\n"
                          "    assert average([2, 4, 6]) == 4\n\n\n"
                          "def test_spread():\n    assert spread([2, 9]) == 7\n",
         "README.md": "# stats\nRun the tests with pytest.\n"},
        [python("from stats import *; assert (average([2, 4, 6]), average([1, 2]), spread([2, 9])) == (4, 1.5, 7)")],
        "sed -i 's/(len(values) + 1)/len(values)/' stats.py",
        changes=["stats.py"],
    ),
    Task(
        "rename-function", "code", "en",
        "Rename the function calc to total_price everywhere in this project.",
        {"cart.py": "def calc(items):\n    return sum(price * count for price, count in items)\n",
         "main.py": "from cart import calc\n\nitems = [(3, 2), (10, 1)]\nprint('Total:', calc(items))\n",
         "LICENSE": "Free to use.\n"},
        [prints("python3 -B main.py", "Total: 16"), contains("cart.py", r"def total_price\(", without=[r"\bcalc\b"]),
         contains("main.py", "total_price", without=[r"\bcalc\b"])],
        "sed -i s/calc/total_price/ *.py",
        changes=["*.py"],
    ),
    Task(
        "missing-import", "code", "en",
        "python3 circle.py crashes. whats wrong? pls fix",
        {"circle.py": "def area(radius):\n    return math.pi * radius**2\n\n\nprint(round(area(2), 2))\n",
         "square.py": "def area(side):\n    return side * side\n"},
        [prints("python3 circle.py", r"12\.57"), python("from circle import area; assert round(area(3), 2) == 28.27")],
        "sed -i '1i import math' circle.py",
        changes=["circle.py"],
    ),
    Task(
        "add-function", "code", "en",
        "Add a function is_even(n) to utils.py that returns True for even numbers.",
        {"utils.py": "def clamp(n, low, high):\n    return max(low, min(n, high))\n",
         "game.py": "from utils import clamp\n\nprint(clamp(12, 0, 10))\n"},
        [python("from utils import *; assert is_even(4) and is_even(0) and not is_even(7) and clamp(12, 0, 10) == 10")],
        r"printf '\n\ndef is_even(n):\n    return n %% 2 == 0\n' >> utils.py",
        changes=["utils.py"],
    ),
    Task(
        "bump-version", "code", "en",
        "Bump the version to 1.5.0. It's in pyproject.toml and in the package's __init__.py.",
        {"pyproject.toml": '[project]\nname = "weather"\nversion = "1.4.2"\ndependencies = ["requests>=2.31"]\n',
         "weather/__init__.py": '"""Forecasts in the terminal."""\n\n__version__ = "1.4.2"\n',
         "CHANGELOG.md": "## 1.4.2\n- Fix the wind speed.\n", "README.md": "# weather\n"},
        [python("import tomllib, weather; assert weather.__version__ == '1.5.0' and weather.__doc__;"
                "assert tomllib.load(open('pyproject.toml', 'rb'))['project'] =="
                " {'name': 'weather', 'version': '1.5.0', 'dependencies': ['requests>=2.31']}"),
         contains("CHANGELOG.md", r"## 1\.4\.2\n- Fix the wind")],
        "sed -i s/1.4.2/1.5.0/ pyproject.toml weather/__init__.py",
        changes=["pyproject.toml", "weather/__init__.py", "CHANGELOG.md"],
    ),
    Task(
        "failing-adult", "code", "ko",
        "pytest 돌리면 하나 실패하는데 원인 찾아서 고쳐줘. 테스트 코드는 맞아.",
        {"member.py": "ADULT_AGE = 19\n\n\ndef is_adult(age):\n    return age > ADULT_AGE\n",
         "test_member.py": "from member import is_adult\n\n\ndef test_nineteen():\n    assert is_adult(19)\n\n\n"
                           "def test_eighteen():\n    assert not is_adult(18)\n",
         "README.md": "# 회원 관리\n"},
        [python("from member import is_adult; assert is_adult(19) and is_adult(40) and not is_adult(18)")],
        "sed -i 's/age > /age >= /' member.py",
        changes=["member.py"],
    ),
    Task(
        "write-script", "code", "zh",
        "写一个 count.py，运行后打印 words.txt 有多少行",
        {"words.txt": "".join(f"单词{number}\n" for number in range(23)), "说明.md": "# 背单词\n每天十个。\n"},
        [prints("python3 count.py", r"\D*23\D*"), contains("count.py", r"words\.txt")],
        """echo 'print(len(open("words.txt").readlines()))' > count.py""",
    ),
    Task(
        "syntax-error", "code", "zh",
        "greet.py 运行报错了，帮我修一下",
        {"greet.py": 'def greet(name)\n    return "你好，" + name\n\n\nprint(greet("世界"))\n',
         "todo.txt": "加上英文版\n"},
        [prints("python3 greet.py", "你好，世界"), python("from greet import greet; assert greet('A') == '你好，A'")],
        "sed -i '1s/$/:/' greet.py",
        changes=["greet.py"],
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
]  # fmt: skip
