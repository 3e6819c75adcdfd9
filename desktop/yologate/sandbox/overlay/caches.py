"""Which of the user's package caches a command gets a private copy of."""

from pathlib import Path

from yologate.sandbox.backend import CommandJob

# Each kept cache, with the commands that call for it. One with none is always there.
_CACHES = {
    ".cache": (),
    ".npm": ("npm", "npx", "package.json"),
    ".cargo/registry": ("cargo", "Cargo.toml"),
    ".cargo/git": ("cargo", "Cargo.toml"),
    "go/pkg": ("go build", "go test", "go run", "go mod", "go get", "go vet", "go.mod"),
    ".m2/repository": ("mvn", "mvnw", "pom.xml"),
    ".gradle/caches": ("gradle", "gradlew"),
    ".gradle/wrapper": ("gradle", "gradlew"),
    ".nuget/packages": ("dotnet",),
}
# These programs call for it too, in a project that has the manifest.
_WRAPPERS = ("make", "just", "pnpm", "yarn", "bun")


def cache_places(job: CommandJob, home: Path) -> dict[str, Path]:
    """Where each cache that is worth keeping goes, by its name."""

    def is_called_for(signs: tuple[str, ...]) -> bool:
        if job.parsed.mentions(*_WRAPPERS) and any(job.view.is_file(job.workspace.root / it) for it in signs[-1:]):
            return True
        return not signs or job.parsed.mentions(*signs)

    places = {name: home / name for name, signs in _CACHES.items() if is_called_for(signs)}
    for variable, prefix in (("XDG_CACHE_HOME", ".cache"), ("CARGO_HOME", ".cargo")):
        if (folder := Path(job.environment.get(variable, ""))).is_absolute():
            places |= {name: folder / name[len(prefix) + 1 :] for name in places if name.startswith(prefix)}
    return places
