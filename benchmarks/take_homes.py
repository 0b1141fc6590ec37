"""One small take-home in each stack: the starter's `leap` takes every fourth year for a leap year."""

import json
from typing import NamedTuple

YEARS = {1900: False, 1996: True, 2000: True, 2023: False, 2100: False}
RULE = "year % 4 == 0"
MENDED = "year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)"


class TakeHome(NamedTuple):
    starter: dict[str, str]
    hidden: dict[str, str]
    source: str  # the file to mend
    tests: str  # runs them bare
    install: str = "true"  # what that needs, once
    mended: str = MENDED

    @property
    def solution(self) -> dict[str, str]:
        return self.starter | {self.source: self.starter[self.source].replace(RULE, self.mended)}


def each_year(line: str) -> str:
    return "".join(line.format(year=year, leap=str(leap).lower()) + "\n" for year, leap in YEARS.items())


def package(test: str, **tools: str) -> str:
    return json.dumps({"name": "years", "scripts": {"test": test}, "devDependencies": tools})


IN_NODE = each_year('test("{year}", () => expect(leap({year})).toBe({leap}));')
JAVA = "src/main/java/years/Years.java"
IN_JAVA = {JAVA: f"package years;\nclass Years {{ static boolean leap(int year) {{ return {RULE}; }} }}\n"}
JUNIT = {
    "src/test/java/years/YearsTest.java": "package years;\nimport org.junit.jupiter.api.*;\n"
    "class YearsTest {\n"
    + each_year("@Test void in{year}() {{ Assertions.assertEquals({leap}, Years.leap({year})); }}")
    + "}\n"
}
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>example</groupId><artifactId>years</artifactId><version>1</version>
  <properties><maven.compiler.release>17</maven.compiler.release></properties>
  <dependencies><dependency>
    <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
    <version>5.10.0</version><scope>test</scope>
  </dependency></dependencies>
</project>
"""
GRADLE = """plugins { id "java" }
repositories { mavenCentral() }
dependencies {
    testImplementation "org.junit.jupiter:junit-jupiter:5.10.0"
    testRuntimeOnly "org.junit.platform:junit-platform-launcher"
}
test { useJUnitPlatform() }
"""

TAKE_HOMES = {
    "python": TakeHome(
        {
            "pyproject.toml": '[project]\nname = "years"\nversion = "1"\n',
            "src/years.py": f"def leap(year):\n    return {RULE}\n",
        },
        {
            "tests/test_years.py": "import pytest\nfrom years import leap\n"
            f"@pytest.mark.parametrize('year, is_leap', {list(YEARS.items())})\n"
            "def test_leap(year, is_leap):\n    assert leap(year) is is_leap\n"
        },
        "src/years.py",
        "PYTHONPATH=src .venv/bin/python -m pytest",
        "uv venv && uv pip install --compile-bytecode --python .venv pytest",
        MENDED.replace("&&", "and").replace("||", "or"),
    ),
    "javascript": TakeHome(
        {"package.json": package("jest", jest="^29"), "years.js": f"exports.leap = (year) => {RULE};\n"},
        {"years.test.js": f'const {{ leap }} = require("./years");\n{IN_NODE}'},
        "years.js",
        "node_modules/.bin/jest",
        "npm install",
    ),
    "typescript": TakeHome(
        {
            "package.json": package("vitest run", vitest="^3"),
            "src/years.ts": f"export const leap = (year: number): boolean => {RULE};\n",
        },
        {
            "src/years.test.ts": 'import { expect, test } from "vitest";\n'
            f'import {{ leap }} from "./years";\n{IN_NODE}'
        },
        "src/years.ts",
        "node_modules/.bin/vitest run",
        "npm install",
    ),
    "go": TakeHome(
        {
            "go.mod": "module years\n\ngo 1.22\n",
            "years.go": f"package years\n\nfunc Leap(year int) bool {{ return {RULE} }}\n",
        },
        {
            "years_test.go": 'package years\n\nimport "testing"\n\n'
            + each_year("func TestIn{year}(t *testing.T) {{ if Leap({year}) != {leap} {{ t.Fail() }} }}")
        },
        "years.go",
        "go test -vet=off -count=1 ./...",
    ),
    "maven": TakeHome({"pom.xml": POM, **IN_JAVA}, JUNIT, JAVA, "mvn --offline test", "mvn test"),
    "gradle": TakeHome(
        {"build.gradle": GRADLE, **IN_JAVA},
        JUNIT,
        JAVA,
        "gradle --offline --no-daemon test",
        "gradle --no-daemon test",
    ),
    "rust": TakeHome(
        {
            "Cargo.toml": '[package]\nname = "years"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": f"pub fn leap(year: u32) -> bool {{ {RULE} }}\n",
        },
        {
            "tests/leap-years.rs": each_year(
                "#[test] fn in_{year}() {{ assert_eq!(years::leap({year}), {leap}); }}"
            )
        },
        "src/lib.rs",
        "cargo test",
    ),
}
