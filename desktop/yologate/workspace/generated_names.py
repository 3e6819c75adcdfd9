"""The usual names of caches, installed dependencies and build output."""

import re


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


TOOL_CACHES = _names(
    ".pytest_cache .mypy_cache .ruff_cache .hypothesis .pytype .pyre .import_linter_cache .grimp_cache .sass-cache "
    ".parcel-cache .eslintcache .stylelintcache .phpunit.result.cache .dmypy.json"
)
# Installing into these is routine whether or not git ignores them.
DEPENDENCY_FOLDERS = _names("node_modules bower_components __pypackages__ .tox .nox")
BUILD_FOLDERS = _names(
    "build _build .build dist dist-newstyle target out obj bin coverage htmlcov .nyc_output _site .cache .next .nuxt "
    ".output .svelte-kit .astro .angular .docusaurus .turbo .vite .gradle .dart_tool .stack-work .zig-cache zig-out "
    ".eggs .deps .libs autom4te.cache CMakeFiles DerivedData Pods storybook-static test-results playwright-report"
)
BUILD_FOLDER = re.compile(r".+\.egg-info|cmake-build-.+|build[-_.].+")
BUILD_FILE = re.compile(
    r".+\.(o|a|d|lo|la|so|dylib|dll|exe|pdb|gch|gcda|gcno|gcov|class|beam|hi|pyd|tsbuildinfo|aux|toc|fls|fdb_latexmk)"
    r"|a\.out|\.coverage(\..+)?|coverage\.(xml|json|out)|lcov\.info|junit\.xml|CMakeCache\.txt"
)
# People also keep results of their own in a folder of this name.
RESULTS_FOLDER = "out"
DATA_FILE = re.compile(
    r".+\.(txt|md|[ct]sv|dat|json|jsonl|ndjson|db|sqlite3?|db-wal|duckdb|sql|parquet|pkl|np[yz]|pt|ckpt|safetensors|h5"
    r"|ipynb|pdf|docx?|xlsx?|pptx?|od[tsp]|png|jpe?g|mp[34]|wav)",
    re.IGNORECASE,
)
BYTE_CODE = re.compile(r".+\.(py[co](\.\d+)?|nb[ic])")


def is_generated_name(name: str) -> bool:
    """Of a file or a folder. The name alone does not show that it can be made again."""
    if name in TOOL_CACHES or name in DEPENDENCY_FOLDERS or name in BUILD_FOLDERS or name == "site-packages":
        return True
    return "cache" in name.lower() or any(it.fullmatch(name) for it in (BUILD_FOLDER, BUILD_FILE, BYTE_CODE))
